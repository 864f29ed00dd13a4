#pragma once

#include "algorithms/blocks.hpp"
#include "hasten/linear_paths.hpp"

namespace hasten::algorithms {

LogisticPaths fit_logistic_paths(Backend& backend, const Block& block, std::span<const Fold> folds,
                                 const LogisticPathParameters& parameters);

}  // namespace hasten::algorithms
