#pragma once

#include <vector>

#include "hasten/context.hpp"
#include "hasten/matrix.hpp"

namespace hasten {

/// L Lᵀ for a symmetric matrix, of which it reads the lower triangle.
class Cholesky {
 public:
  Cholesky() = default;
  Cholesky(const Context& context, Matrix matrix);

  /// False if the matrix was not positive definite. Nothing else may then be called.
  [[nodiscard]] bool exists() const { return exists_; }
  void solve(std::span<double> values) const;
  /// About the factor by which solving magnifies relative errors in the matrix's entries.
  [[nodiscard]] double amplification() const;

  /// Adds a last row and column, unless it depends on the others to within rounding.
  bool append(Doubles row);
  /// Drops a row and its column.
  void remove(Index place);

 private:
  [[nodiscard]] Doubles row(Index i) const { return lower_.row(i).first(i + 1); }
  void solve_lower(std::span<double> values) const;

  Matrix lower_;  ///< It may be larger than `size_`.
  Index size_ = 0;
  bool exists_ = true;
};

/// The inverse of L, for a positive definite matrix L Lᵀ with L lower triangular.
Matrix inverse_cholesky(const Context& context, Matrix matrix);

/// Its transpose, or nothing if the matrix is not positive definite.
Matrix precision_factor(const Context& context, Matrix covariance);

}  // namespace hasten
