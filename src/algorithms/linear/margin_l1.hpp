#pragma once

#include "algorithms/linear/margins.hpp"

namespace hasten::algorithms {

/// The squared hinge loss under an L1 penalty, by logistic regression's Newton's method.
MarginFit solve_with_l1(Backend& backend, const Table& X, const Margins& margins);

}  // namespace hasten::algorithms
