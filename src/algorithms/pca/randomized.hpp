#pragma once

#include "algorithms/pca/spectrum.hpp"
#include "hasten/pca.hpp"

namespace hasten::algorithms {

struct RandomizedSpectrum {
  Spectrum spectrum;
  Matrix training_axes;  ///< See `PcaModel`.
};

/// scikit-learn's `randomized_svd` of X - mean. Data with fewer rows than columns is one block on
/// one rank.
RandomizedSpectrum randomized_spectrum(Backend& backend, Blocks blocks, Doubles mean,
                                       const PcaParameters& parameters, RandomState& random);

}  // namespace hasten::algorithms
