// A Gram matrix AᵀA needs one pass and merges by addition, but its eigenvalues are only good to a
// rounding error of the largest. So those far below the largest are computed again, from the Gram
// matrix of A's coordinates along their eigenvectors, until the result is as good as an SVD of A.
#pragma once

#include <functional>

#include "algorithms/blocks.hpp"

namespace hasten::algorithms {

/// The leading squared singular values, falling, and their right singular vectors.
struct Spectrum {
  std::vector<double> values;
  Matrix axes;
  double residual = 0;  ///< The sum of the other squared singular values.
};

/// How many axes to keep: `fixed`, or what `choose` says when it has seen all the values.
struct AxisCount {
  Index fixed = 0;
  std::function<Index(Doubles values)> choose{};
};

/// The Gram matrix of A basisᵀ.
using ProjectedGram = std::function<Matrix(const DenseView& basis)>;

/// Whether the values, and the residual unless they are all `rank`, are `share` of the largest.
bool is_resolved(const Spectrum& spectrum, Index rank, double share);

/// `gram` has at most `rank` values that count. Without `refine`, small ones are left as they come.
Spectrum gram_spectrum(Backend& backend, Matrix gram, Index rank, const AxisCount& count,
                       const ProjectedGram& refine);

/// For a matrix with fewer rows than columns, on one rank.
Spectrum wide_spectrum(Backend& backend, const DenseView& A, const AxisCount& count);

/// The right singular vectors of X - shift that go with the left ones in `spectrum.axes`.
Matrix axes_from_left(Backend& backend, const Table& X, Doubles shift, const Spectrum& spectrum);

}  // namespace hasten::algorithms
