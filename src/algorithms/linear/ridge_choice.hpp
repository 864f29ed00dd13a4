#pragma once

#include "algorithms/blocks.hpp"
#include "hasten/linear_paths.hpp"

namespace hasten::algorithms {

RidgeChoice choose_ridge(Backend& backend, const Block& block,
                         const LeaveOneOutParameters& parameters);

Matrix score_ridge_folds(Backend& backend, const Block& block, std::span<const Fold> folds,
                         Doubles penalties, bool fits_intercept);

}  // namespace hasten::algorithms
