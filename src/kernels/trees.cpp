#include "kernels/trees.hpp"

#include <cmath>
#include <string>

namespace hasten {
namespace {

/// The place of the first value that is refused when it is read as a `Read`, or -1.
template <class Read, class T>
Index find_refused(const InputRules& input, const T* values, Index count, Index stride) {
  const bool refuses_infinity = input.refuses_infinity;
  const bool refuses_nan = input.refuses_nan;
  const auto is_refused = [&](Index i) {
    const auto value = static_cast<Read>(values[i * stride]);
    return (int{refuses_infinity} & int{std::isinf(value)}) |
           (int{refuses_nan} & int{std::isnan(value)});
  };
  int any = 0;
  for (Index i = 0; i < count; ++i) any |= is_refused(i);
  for (Index i = 0; any != 0; ++i) {
    if (is_refused(i)) return i;
  }
  return -1;
}

template <class T>
void require_values(const InputRules& input, const Table& X) {
  const auto find = [&](const void* values, Index count, Index stride) {
    return (input.rounds_to_float32
                ? find_refused<float, T>
                : find_refused<T, T>)(input, static_cast<const T*>(values), count, stride);
  };
  if (X.is_sparse()) {
    const CsrView& sparse = X.sparse();
    const Index found =
        find(static_cast<const T*>(sparse.values) + sparse.offsets[0], sparse.stored(), 1);
    if (found >= 0) throw_refused_value(input, sparse.indices[sparse.offsets[0] + found]);
    return;
  }
  if (X.dense().is_row_major() && find(X.dense().data, X.rows() * X.columns(), 1) < 0) return;
  const bool by_rows = X.dense().column_stride == 1;
  const DenseView lines = by_rows ? X.dense() : X.dense().transposed();
  for (Index i = 0; i < lines.rows; ++i) {
    const Index found = find(lines.address(i, 0), lines.columns, lines.column_stride);
    if (found >= 0) throw_refused_value(input, by_rows ? found : i);
  }
}

}  // namespace

void throw_refused_value(const InputRules& input, Index column) {
  std::string what = input.refuses_nan ? "NaN" : "";
  if (input.refuses_infinity) {
    what += input.refuses_nan ? " or infinity" : "infinity";
    what += input.rounds_to_float32 ? ", or a value too large for float32" : "";
  }
  throw InvalidInput("column " + std::to_string(column) + " of X contains " + what);
}

void require_accepted(const InputRules& input, const Table& X) {
  if (input.refuses_infinity || input.refuses_nan)
    with_type(X.dtype(), [&]<class T>(T) { require_values<T>(input, X); });
}

void require_accepted(const Context& context, const InputRules& input, const Table& X) {
  parallel_for(context, chunks_by_cost(X.rows(), values_per_row(X), 64), [&](Range rows, int) {
    require_accepted(input, X.slice_rows(rows.first, rows.count));
  });
}

}  // namespace hasten
