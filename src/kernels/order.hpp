#pragma once

#include <vector>

#include "hasten/matrix.hpp"
#include "kernels/interface.hpp"

namespace hasten {

/// Where a quantile lies among so many sorted values: between `low` and `high`, `past` the first.
struct QuantilePlace {
  Index low;
  Index high;
  double past;
};

inline QuantilePlace place_of(double share, Index count) {
  const double place = static_cast<double>(count - 1) * share;
  const auto low = static_cast<Index>(place);
  return {low, std::min(low + 1, count - 1), place - static_cast<double>(low)};
}

/// For each column: how many values are not NaN, and, if any, the two around each share's place.
struct Selection {
  Selection(Index columns, Index shares) : counts(columns), values(columns, 2 * shares) {}

  std::vector<Index> counts;
  Matrix values;
};

/// No value is infinite.
class OrderKernels : public Interface {
 public:
  virtual Selection select(const DenseView& X, Doubles shares) = 0;
  /// For each row. Absent entries are zeros.
  virtual Selection select_in_rows(const CsrView& X, Doubles shares) = 0;
};

}  // namespace hasten
