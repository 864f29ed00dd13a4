#pragma once

#include "backends/gpu/queue.hpp"
#include "backends/gpu/wide.hpp"

namespace hasten::gpu {

/// What a column's shift is kept as, for arithmetic in T.
template <class T>
using ShiftOf = std::conditional_t<std::is_same_v<T, float>, Pair, T>;

/// A dense view, for kernels. With float arithmetic it holds float32.
struct Tensor {
  void* data;
  bool is_float64;
  Index rows;
  Index columns;
  Index row_stride;
  Index column_stride;

  // NOLINTBEGIN(google-explicit-constructor)
  Tensor(const DenseView& view)
      : data(const_cast<void*>(view.data)),
        is_float64(view.dtype == DType::float64),
        rows(view.rows),
        columns(view.columns),
        row_stride(view.row_stride),
        column_stride(view.column_stride) {}
  Tensor(const MutableDenseView& view) : Tensor(static_cast<DenseView>(view)) {}
  // NOLINTEND(google-explicit-constructor)

  /// Whether neighbouring threads should take neighbouring rows, not columns.
  HASTEN_SHARED bool runs_down_columns() const { return row_stride == 1 && column_stride != 1; }
  HASTEN_SHARED Index offset(Index row, Index column) const {
    return row * row_stride + column * column_stride;
  }

  template <class T>
  HASTEN_DEVICE T get(Index row, Index column) const {
    const Index at = offset(row, column);
    if (!std::is_same_v<T, float> && is_float64) return wide_at<T>(at);
    return widen<T>(static_cast<const float*>(data)[at]);
  }

  /// Less the column's shift; zero outside the view.
  template <class T>
  HASTEN_DEVICE T shifted(Index row, Index column, const ShiftOf<T>* shift) const {
    if (row >= rows || column >= columns) return T{};
    return shift != nullptr ? subtract(get<T>(row, column), shift[column]) : get<T>(row, column);
  }

  /// The same for N elements, `down` rows and `across` columns apart. No branch comes between the
  /// loads, so all are in flight together.
  template <class T, int N>
  HASTEN_DEVICE void shifted_run(Index row, Index column, int down, int across,
                                 const ShiftOf<T>* shift, T (&values)[N]) const {
    const Index first = offset(row, column);
    const Index step = offset(down, across);
    const int rows_left = static_cast<int>(std::min<Index>(rows - row, 1 << 30));
    const int columns_left = static_cast<int>(std::min<Index>(columns - column, 1 << 30));
    const auto inside = [&](int k) { return k * down < rows_left && k * across < columns_left; };
    if (std::is_same_v<T, float> || !is_float64) {
      float raw[N];
      HASTEN_UNROLL for (int k = 0; k < N; ++k) raw[k] =
          static_cast<const float*>(data)[inside(k) ? first + k * step : 0];
      HASTEN_UNROLL for (int k = 0; k < N; ++k) values[k] = widen<T>(raw[k]);
    } else {
      HASTEN_UNROLL for (int k = 0; k < N; ++k) values[k] =
          wide_at<T>(inside(k) ? first + k * step : 0);
    }
    if (shift != nullptr && across == 0) {
      const ShiftOf<T> common = shift[inside(0) ? column : 0];
      HASTEN_UNROLL for (int k = 0; k < N; ++k) values[k] = subtract(values[k], common);
    } else if (shift != nullptr) {
      HASTEN_UNROLL for (int k = 0; k < N; ++k) values[k] =
          subtract(values[k], shift[inside(k) ? column + k * across : 0]);
    }
    HASTEN_UNROLL for (int k = 0; k < N; ++k) values[k] = inside(k) ? values[k] : T{};
  }

  template <class T>
  static HASTEN_DEVICE T subtract(T value, ShiftOf<T> shift) {
    if constexpr (std::is_same_v<T, float>)
      return value - shift.high - shift.low;
    else
      return value - shift;
  }

  template <class T>
  HASTEN_DEVICE T wide_at(Index at) const {
    if constexpr (is_pair<T>)
      return pair_from_bits(static_cast<const std::uint64_t*>(data)[at]);
    else
      return static_cast<const T*>(data)[at];
  }

  template <class T>
  HASTEN_DEVICE void set(Index row, Index column, T value) const {
    const Index at = offset(row, column);
    if (std::is_same_v<T, float> || !is_float64) {
      static_cast<float*>(data)[at] = static_cast<float>(leading(value));
    } else if constexpr (is_pair<T>) {
      static_cast<std::uint64_t*>(data)[at] = bits_from_pair(value);
    } else {
      static_cast<T*>(data)[at] = value;
    }
  }
};

/// Calls `function` with a value of the queue's wide type.
template <class Function>
decltype(auto) with_wide(const Queue& queue, Function&& function) {
  return queue.takes_float64() ? function(double{}) : function(Pair{});
}

/// Empty for an empty span.
template <class T>
Array<T> upload_as(Queue& queue, Doubles values, double factor = 1) {
  if constexpr (std::is_same_v<T, double>) {
    if (factor == 1) return {queue, values};
  }
  std::vector<T> converted(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) converted[i] = from_double<T>(values[i] * factor);
  return {queue, converted};
}

}  // namespace hasten::gpu
