// A Gram matrix A'A needs one pass and merges by addition, but its eigenvalues are only good to a
// rounding error of the largest. So those far below the largest are computed again, from the Gram
// matrix of A's coordinates along their eigenvectors, until the result is as good as an SVD of A.
#pragma once

#include <functional>

#include "algorithms/blocks.hpp"

namespace hasten::algorithms {

/// Squared singular values, falling, and the right singular vectors of the leading ones.
struct Spectrum {
  std::vector<double> values;
  Matrix axes;
};

/// Says how many axes to keep, given the values.
using AxisCount = std::function<Index(Doubles values)>;

/// The Gram matrix of A basisᵀ.
using ProjectedGram = std::function<Matrix(const DenseView& basis)>;

/// Whether the first `count` values, and the sum of the rest, are at least `share` of the largest.
bool is_resolved(Doubles values, Index count, double share);

/// The first `rank` values of `gram`. Without `refine`, small ones are left as they come.
Spectrum gram_spectrum(const Context& context, Matrix gram, Index rank, const AxisCount& count,
                       const ProjectedGram& refine);

/// For a float64 matrix with fewer rows than columns, on one rank.
Spectrum wide_spectrum(Backend& backend, const DenseView& A, const AxisCount& count);

/// The right singular vectors of X - shift that go with the left ones in `spectrum.axes`.
Matrix axes_from_left(Backend& backend, const Table& X, Doubles shift, const Spectrum& spectrum);

}  // namespace hasten::algorithms
