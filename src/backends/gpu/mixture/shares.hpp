// The shares of a run of rows are a float64 matrix with a row for each component.
#pragma once

#include "backends/gpu/tensor.hpp"
#include "kernels/mixture.hpp"

namespace hasten::gpu {

/// Writes the squares that `Gaussians` describes.
void mixture_squares(Queue& queue, const DenseView& X, const Gaussians& gaussians,
                     const MutableDenseView& out);

/// Turns those into shares, zero below exp(least), and fills whatever has a place in `out`. Sets
/// `invalid` if a row has no finite score.
void squares_to_shares(Queue& queue, const MutableDenseView& squares, const Gaussians& gaussians,
                       double least, const MixtureOutput& out, int* invalid);

/// For the rows from `first`.
void upload_shares(Queue& queue, const GivenShares& shares, Index first,
                   const MutableDenseView& out);

}  // namespace hasten::gpu
