#pragma once

#include "algorithms/pca/spectrum.hpp"
#include "hasten/pca.hpp"

namespace hasten::algorithms {

/// Sets the components, with their signs fixed, and their variances. `model.rows` is set already;
/// `total` is the sum of all squared singular values, and the `dropped` ones sum to `residual`.
void set_components(PcaModel& model, Spectrum spectrum, double total, double residual,
                    Index dropped);

}  // namespace hasten::algorithms
