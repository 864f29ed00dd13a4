#pragma once

#include <cstdlib>
#include <utility>

#include "core/buffer.hpp"

namespace hasten {

/// At most `most` rows, evenly spaced.
inline DenseView sample_of(const DenseView& X, Index most) {
  const Index count = std::min(X.rows, most);
  return X.slice_rows(0, count, X.rows / std::max<Index>(count, 1));
}

/// A contiguous view of `memory` with the shape of `view`, in the order nearest to its own.
inline MutableDenseView packed_like(const DenseView& view, void* memory, Device device = {}) {
  const bool by_columns =
      view.columns > 1 && std::abs(view.row_stride) < std::abs(view.column_stride);
  const auto [row_stride, column_stride] =
      by_columns ? std::pair(Index{1}, view.rows) : std::pair(view.columns, Index{1});
  return {memory, view.dtype, view.rows, view.columns, row_stride, column_stride, device};
}

/// Of a view in host memory.
inline double value_at(const DenseView& X, Index row, Index column) {
  return with_type(X.dtype, [&]<class T>(T) {
    return static_cast<double>(*static_cast<const T*>(X.address(row, column)));
  });
}

}  // namespace hasten
