#pragma once

#include <vector>

#include "kernels/backend.hpp"

namespace hasten::algorithms {

/// As many eigenvalues and eigenvectors of a symmetric matrix as turn out to be needed.
class SymmetricEigen {
 public:
  /// The matrix is finite, and both of its triangles are set.
  SymmetricEigen(Backend& backend, Matrix matrix);

  /// The `count` largest, falling.
  std::vector<double> values(Index count);
  std::vector<double> values() { return values(size_); }
  /// Theirs, one per row.
  Matrix vectors(Index count);

 private:
  void find_values(Index count);
  void apply_reflections(Matrix& vectors) const;

  Backend& backend_;
  Index size_;
  int exponent_ = 0;  ///< The matrix was divided by this power of two.
  Reduced form_;
  std::vector<double> known_values_;
};

}  // namespace hasten::algorithms
