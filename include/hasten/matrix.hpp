#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "hasten/view.hpp"

namespace hasten {

/// A row-major float64 matrix in host memory, for results the size of a model.
class Matrix {
 public:
  Matrix() = default;
  /// Filled with zeros.
  Matrix(Index rows, Index columns) : rows_(rows), columns_(columns), values_(rows * columns) {}
  /// A copy of a view of host memory.
  explicit Matrix(const DenseView& source);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] double* data() { return values_.data(); }
  [[nodiscard]] const double* data() const { return values_.data(); }
  [[nodiscard]] std::span<double> values() { return values_; }
  [[nodiscard]] Doubles values() const { return values_; }
  [[nodiscard]] std::span<double> row(Index i) { return values().subspan(i * columns_, columns_); }
  [[nodiscard]] Doubles row(Index i) const { return values().subspan(i * columns_, columns_); }
  double& operator()(Index i, Index j) { return values_[i * columns_ + j]; }
  double operator()(Index i, Index j) const { return values_[i * columns_ + j]; }
  [[nodiscard]] DenseView view() const { return row_major(data(), rows_, columns_); }
  [[nodiscard]] MutableDenseView mutable_view() { return row_major(data(), rows_, columns_); }

  void set_row(Index i, Doubles source) { std::ranges::copy(source, row(i).begin()); }
  /// Drops the last rows, or appends rows of zeros.
  void resize_rows(Index rows) {
    rows_ = rows;
    values_.resize(rows * columns_);
  }

 private:
  Index rows_ = 0;
  Index columns_ = 0;
  std::vector<double> values_;
};

}  // namespace hasten
