#pragma once

#include "backends/cpu/backend.hpp"
#include "core/parallel.hpp"
#include "core/sparse.hpp"

namespace hasten::cpu {

/// X itself if each row is contiguous, else a row-major copy in `scratch`.
inline DenseView with_contiguous_rows(const DenseView& X, Buffer<char>& scratch) {
  if (X.column_stride == 1) return X;
  const MutableDenseView copy{scratch.reserve(X.bytes()), X.dtype, X.rows, X.columns, X.columns};
  copy_on_host(X, copy);
  return copy;
}

/// Starts fetching the first lines of a row; the hardware follows on from there.
inline void prefetch(const void* row, Index bytes) {
  const auto* first = static_cast<const char*>(row);
  bytes = std::min<Index>(bytes, 1024);
  for (Index offset = 0; offset < bytes; offset += 64) __builtin_prefetch(first + offset);
  __builtin_prefetch(first + bytes - 1);
}

/// Calls visit(k) for each k below `count`, with the row row_of(k) of X fetched ahead of time.
template <class RowOf, class Visit>
void visit_rows(const DenseView& X, Index count, const RowOf& row_of, const Visit& visit) {
  const Index bytes = X.columns * size_of(X.dtype);
  const Index distance = std::clamp<Index>(2048 / bytes, 2, 16);
  for (Index k = -distance; k < count; ++k) {
    if (k + distance < count) prefetch(X.address(row_of(k + distance), 0), bytes);
    if (k >= 0) visit(k);
  }
}

}  // namespace hasten::cpu
