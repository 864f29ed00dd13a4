#pragma once

#include "algorithms/linear/descent.hpp"
#include "algorithms/linear/normal_equations.hpp"

namespace hasten::algorithms {

/// For many columns, and `normal` without a Gram matrix. Descent sees only those whose coefficients
/// are not zero or are most drawn from it; one pass over X then gives the whole problem's gap and
/// the next set. The sweeps that it counts are over all columns, or as much work.
DescentResult descend_on_working_sets(const NormalEquations& normal, Index target,
                                      std::span<double> w, const Descent& descent);

/// Moves the coefficients on from where the last call left them.
using PathStep = std::function<DescentResult(std::span<double> w, const Descent&)>;

/// The same for the first target and one penalty after another. It borrows `normal`.
PathStep path_on_working_sets(const NormalEquations& normal);

}  // namespace hasten::algorithms
