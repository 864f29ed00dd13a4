#pragma once

#include "algorithms/pca/spectrum.hpp"
#include "hasten/pca.hpp"

namespace hasten::algorithms {

/// Sets the components, with their signs fixed, and their variances. `model.rows` is set already;
/// `total` is the sum of all squared singular values, of which `dropped` make up the residual.
void set_components(PcaModel& model, Spectrum spectrum, double total, Index dropped);

}  // namespace hasten::algorithms
