#pragma once

#include <vector>

#include "hasten/context.hpp"
#include "hasten/matrix.hpp"

namespace hasten {

/// The eigenvalues of a symmetric matrix, and then as many eigenvectors as they show to be needed.
class SymmetricEigen {
 public:
  /// The matrix is finite, and both of its triangles are set.
  SymmetricEigen(const Context& context, Matrix matrix);

  /// Falling.
  [[nodiscard]] const std::vector<double>& values() const { return values_; }
  /// Those of the `count` largest values, one per row.
  [[nodiscard]] Matrix vectors(Index count) const;

  /// Q T Qᵀ in LAPACK's form: Q is a product of Householder reflections.
  struct Tridiagonal {
    Matrix reflections;
    std::vector<double> factors;
    std::vector<double> diagonal;
    std::vector<double> below;
    std::vector<double> rising_values;
  };

 private:
  void apply_reflections(Matrix& vectors) const;

  const Context& context_;
  Tridiagonal form_;
  std::vector<double> values_;
};

}  // namespace hasten
