#pragma once

#include "kernels/backend.hpp"
#include "kernels/boosting.hpp"

namespace hasten::algorithms {

/// The constant scores with which the library of the rules would start.
std::vector<double> estimate_intercepts(Backend& backend, LabelledBlocks blocks,
                                        const BoostingParameters& parameters);

}  // namespace hasten::algorithms
