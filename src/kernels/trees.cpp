#include "kernels/trees.hpp"

#include <cmath>

#include "core/parallel.hpp"

namespace hasten {
namespace {

/// The place of the first value that is infinite as a float32, or -1.
template <class T>
Index find_infinity(const T* values, Index count, Index stride) {
  const auto is_infinite = [&](Index i) {
    return std::isinf(static_cast<float>(values[i * stride]));
  };
  int any = 0;
  for (Index i = 0; i < count; ++i) any |= is_infinite(i);
  for (Index i = 0; any != 0; ++i) {
    if (is_infinite(i)) return i;
  }
  return -1;
}

}  // namespace

void require_no_infinity(const Context& context, const Table& X) {
  const Index values = X.is_sparse() ? X.sparse().stored() : X.rows() * X.columns();
  parallel_for(
      context, chunks_by_cost(X.rows(), values / (X.rows() + 1), 64), [&](Range range, int) {
        with_type(X.dtype(), [&]<class T>(T) {
          const Table rows = X.slice_rows(range.first, range.count);
          if (rows.is_sparse()) {
            const CsrView& sparse = rows.sparse();
            const Index found = find_infinity(
                static_cast<const T*>(sparse.values) + sparse.offsets[0], sparse.stored(), 1);
            if (found >= 0) throw_infinite_feature(sparse.indices[sparse.offsets[0] + found]);
            return;
          }
          const bool by_rows = rows.dense().column_stride == 1;
          if (rows.dense().is_row_major() && find_infinity(static_cast<const T*>(rows.dense().data),
                                                           range.count * X.columns(), 1) < 0)
            return;
          const DenseView lines = by_rows ? rows.dense() : rows.dense().transposed();
          for (Index i = 0; i < lines.rows; ++i) {
            const Index found = find_infinity(static_cast<const T*>(lines.address(i, 0)),
                                              lines.columns, lines.column_stride);
            if (found >= 0) throw_infinite_feature(by_rows ? found : i);
          }
        });
      });
}

}  // namespace hasten
