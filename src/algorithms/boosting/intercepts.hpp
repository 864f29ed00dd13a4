#pragma once

#include "algorithms/boosting/metrics.hpp"
#include "kernels/boosting.hpp"

namespace hasten::algorithms {

/// The constant scores with which the library of the rules would start.
std::vector<double> estimate_intercepts(Backend& backend, const ScoredRows& rows,
                                        const BoostingParameters& parameters);

}  // namespace hasten::algorithms
