#pragma once

#include "algorithms/blocks.hpp"
#include "hasten/statistics.hpp"

namespace hasten::algorithms {

Covariance covariance(Backend& backend, Blocks blocks, Doubles center, double ddof);
Matrix correlation(const Matrix& covariance);
Matrix pseudo_inverse(Backend& backend, Matrix symmetric, double cutoff);

}  // namespace hasten::algorithms
