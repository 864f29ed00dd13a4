// The residual r = target - Aw, kept up to date as single coefficients move from zero.
#pragma once

#include <memory>

#include "algorithms/linear/design.hpp"

namespace hasten::algorithms {

struct ResidualNorms {
  double squares = 0;      ///< r·r
  double with_target = 0;  ///< r·target
};

class Residuals : public Interface {
 public:
  [[nodiscard]] virtual double column_squares(Index j) const = 0;
  /// Column j of A, times r.
  [[nodiscard]] virtual double correlation(Index j) const = 0;
  virtual void move(Index j, double step) = 0;
  [[nodiscard]] virtual ResidualNorms norms(Doubles w) const = 0;
  /// About the simple operations of `correlation`.
  [[nodiscard]] virtual Index cost(Index j) const = 0;
};

// Each borrows its matrix and its spans.

/// From AᵀA, Aᵀ target and the target's sum of squares.
std::unique_ptr<Residuals> gram_residuals(Backend& backend, const Matrix& gram,
                                          Doubles correlations, double target_squares);

/// `columns` is Aᵀ.
std::unique_ptr<Residuals> dense_residuals(Backend& backend, const Matrix& columns, Doubles target);

/// A sparse X, with the columns' means and sums of squares about them.
struct SparseColumns {
  CsrView transposed;
  Doubles weights;
  std::vector<double> means;
  std::vector<double> squares;
};

/// A problem in that form. Its targets are centred, one in each row.
struct SparseProblem {
  SparseColumns columns;
  Matrix targets{};
  std::vector<double> target_means{};
  std::vector<double> target_squares{};
  double weight = 0;
};

/// The block's X has a row for each feature. Throws `NonFiniteInput`.
SparseProblem sparse_problem(Backend& backend, const Block& block, bool fits_intercept);

/// The target is centred, and not multiplied by the roots of the weights.
std::unique_ptr<Residuals> sparse_residuals(const SparseColumns& columns, Doubles target);

}  // namespace hasten::algorithms
