#pragma once

#include "hasten/mixture.hpp"
#include "kernels/backend.hpp"

namespace hasten::algorithms {

std::optional<MixtureResult> fit_mixture(Backend& backend, const DenseView& X,
                                         const MixtureParameters& parameters, RandomState& random);

}  // namespace hasten::algorithms
