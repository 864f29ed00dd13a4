#pragma once

#include "algorithms/pca/spectrum.hpp"

namespace hasten::algorithms {

/// The `count` leading values and axes of X - mean, converged to rounding, from products with X.
Spectrum lanczos_spectrum(Backend& backend, Blocks blocks, Doubles mean, Index count);

}  // namespace hasten::algorithms
