#pragma once

#include "algorithms/pca/spectrum.hpp"

namespace hasten::algorithms {

/// Whether a Gram matrix and all its eigenvalues cost less than some hundred passes over the data.
bool lanczos_is_slower(const Table& X, double rows, Index components);

/// The `count` leading values and axes of X - mean, converged to rounding, from products with X.
Spectrum lanczos_spectrum(Backend& backend, Blocks blocks, Doubles mean, Index count);

}  // namespace hasten::algorithms
