#pragma once

#include <cmath>

#include "hasten/matrix.hpp"

namespace hasten {

/// A shift and a scale that bring rows near zero, and within float32's range.
struct Frame {
  std::vector<double> origin;
  double scale = 1;
};

/// From a finite sample with a row for each column. Medians, which no outlier moves.
inline Frame frame_of(Matrix columns) {
  Frame frame{std::vector<double>(columns.rows())};
  double span = 0;
  double range = 0;
  for (Index j = 0; j < columns.rows(); ++j) {
    const std::span<double> values = columns.row(j);
    std::ranges::sort(values);
    frame.origin[j] = values[values.size() / 2];
    span = std::max(span, values[values.size() * 3 / 4] - values[values.size() / 4]);
    range = std::max(range, values.back() - values.front());
  }
  if (span == 0) span = range;
  if (span > 1e-150 && span < 1e150) frame.scale = 1 / span;
  return frame;
}

}  // namespace hasten
