#pragma once

#include "algorithms/pca/spectrum.hpp"
#include "hasten/pca.hpp"

namespace hasten::algorithms {

/// Entries that tie to rounding count as equal, so that every device picks the same one.
bool largest_is_negative(Doubles axis);

/// Sets the components, with their signs fixed, and their variances. `model.rows` is set already;
/// `total` is the sum of all squared singular values, of which `dropped` make up the residual.
void set_components(PcaModel& model, Spectrum spectrum, double total, Index dropped);

}  // namespace hasten::algorithms
