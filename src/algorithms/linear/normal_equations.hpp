#pragma once

#include "algorithms/linear/design.hpp"
#include "algorithms/statistics/scatter.hpp"

namespace hasten::algorithms {

/// AᵀA and Aᵀ targets, from one pass over X.
struct NormalEquations {
  Design design;
  Matrix gram;
  Matrix correlations;  ///< A row for each target.
  std::vector<double> target_squares;
};

NormalEquations normal_equations(Backend& backend, Blocks blocks, DType arithmetic,
                                 bool fits_intercept);

/// The same from the scatter of X and the targets.
NormalEquations normal_equations(Backend& backend, Blocks blocks, Scatter joint);

/// The same with an empty `gram`, for columns too many to have one.
NormalEquations without_gram(Backend& backend, Blocks blocks, bool fits_intercept);

}  // namespace hasten::algorithms
