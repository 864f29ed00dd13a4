// Views borrow the caller's memory and never own it. The element type and the device are values,
// not template parameters: drivers then compile once, and GPU modules can be loaded at run time.
#pragma once

#include <cstdint>
#include <span>
#include <type_traits>
#include <variant>

#include "hasten/device.hpp"

namespace hasten {

using Index = std::int64_t;

enum class DType : std::uint8_t { float32, float64 };

template <class T>
  requires std::is_same_v<std::remove_const_t<T>, float> ||
               std::is_same_v<std::remove_const_t<T>, double>
inline constexpr DType dtype_of = sizeof(T) == 4 ? DType::float32 : DType::float64;

constexpr Index size_of(DType dtype) { return dtype == DType::float32 ? 4 : 8; }

/// A matrix with any strides, counted in elements. `data` is aligned to its element type.
template <class Void>
struct BasicDenseView {
  Void* data = nullptr;
  DType dtype = DType::float64;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;
  Index column_stride = 1;
  Device device{};

  // NOLINTNEXTLINE(google-explicit-constructor): like T* to const T*
  operator BasicDenseView<const void>() const
    requires(!std::is_const_v<Void>)
  {
    return {data, dtype, rows, columns, row_stride, column_stride, device};
  }

  [[nodiscard]] Void* address(Index row, Index column) const {
    using Byte = std::conditional_t<std::is_const_v<Void>, const char, char>;
    return static_cast<Byte*>(data) + (row * row_stride + column * column_stride) * size_of(dtype);
  }
  [[nodiscard]] BasicDenseView transposed() const {
    return {data, dtype, columns, rows, column_stride, row_stride, device};
  }
  /// `count` rows, from `first`, `step` apart.
  [[nodiscard]] BasicDenseView slice_rows(Index first, Index count, Index step = 1) const {
    return {address(first, 0), dtype, count, columns, row_stride * step, column_stride, device};
  }
  [[nodiscard]] BasicDenseView slice_columns(Index first, Index count) const {
    return {address(0, first), dtype, rows, count, row_stride, column_stride, device};
  }
  /// Whether the elements are contiguous, row after row.
  [[nodiscard]] bool is_row_major() const {
    return (columns <= 1 || column_stride == 1) && (rows <= 1 || row_stride == columns);
  }
  [[nodiscard]] bool is_contiguous() const { return is_row_major() || transposed().is_row_major(); }
  [[nodiscard]] Index bytes() const { return rows * columns * size_of(dtype); }
};

using DenseView = BasicDenseView<const void>;
using MutableDenseView = BasicDenseView<void>;

template <class T>
auto row_major(T* data, Index rows, Index columns, Device device = {}) {
  using Void = std::conditional_t<std::is_const_v<T>, const void, void>;
  return BasicDenseView<Void>{data, dtype_of<T>, rows, columns, columns, 1, device};
}

template <class T>
auto column_major(T* data, Index rows, Index columns, Device device = {}) {
  return row_major(data, columns, rows, device).transposed();
}

/// Compressed sparse rows in host memory. Row i holds entries offsets[i] to offsets[i + 1]. Its
/// indices may come in any order, but none twice. A call that finds otherwise throws
/// `InvalidInput`.
struct CsrView {
  const void* values = nullptr;
  DType dtype = DType::float64;
  Index rows = 0;
  Index columns = 0;
  const std::int32_t* indices = nullptr;
  const Index* offsets = nullptr;
  /// Saves each call a pass over the indices. Set it once `check_structure` has returned true.
  bool is_checked = false;

  [[nodiscard]] CsrView slice_rows(Index first, Index count) const {
    return {values, dtype, count, columns, indices, offsets + first, is_checked};
  }
  [[nodiscard]] Index stored() const { return offsets[rows] - offsets[0]; }
};

/// Samples in rows and features in columns, dense or sparse.
class Table {
 public:
  // NOLINTBEGIN(google-explicit-constructor): every view is a table
  Table(const DenseView& view) : view_(view) {}
  Table(const MutableDenseView& view) : view_(static_cast<DenseView>(view)) {}
  Table(const CsrView& view) : view_(view) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] bool is_sparse() const { return std::holds_alternative<CsrView>(view_); }
  [[nodiscard]] const DenseView& dense() const { return std::get<DenseView>(view_); }
  [[nodiscard]] const CsrView& sparse() const { return std::get<CsrView>(view_); }
  [[nodiscard]] Index rows() const { return is_sparse() ? sparse().rows : dense().rows; }
  [[nodiscard]] Index columns() const { return is_sparse() ? sparse().columns : dense().columns; }
  [[nodiscard]] DType dtype() const { return is_sparse() ? sparse().dtype : dense().dtype; }
  [[nodiscard]] Table slice_rows(Index first, Index count) const {
    return is_sparse() ? Table(sparse().slice_rows(first, count))
                       : Table(dense().slice_rows(first, count));
  }

 private:
  std::variant<DenseView, CsrView> view_;
};

/// One float64 per row or per column, in host memory. Where a function allows an empty span, that
/// stands for the neutral value: weights of one, a shift of zero.
using Doubles = std::span<const double>;

/// Numbers of clusters, classes or leaves, contiguous.
struct LabelsView {
  std::int32_t* data = nullptr;
  Index size = 0;
  Device device{};
};

}  // namespace hasten
