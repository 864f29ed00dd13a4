#pragma once

#include "algorithms/pca/spectrum.hpp"
#include "hasten/pca.hpp"

namespace hasten::algorithms {

/// scikit-learn's `randomized_svd` of a sparse table, uncentred, on the host.
Spectrum sparse_randomized_spectrum(Backend& backend, const CsrView& X,
                                    const PcaParameters& parameters, RandomState& random);

}  // namespace hasten::algorithms
