#pragma once

#include "algorithms/linear/log_loss.hpp"

namespace hasten::algorithms {

LogisticSetup logistic_setup(const Context& context, Blocks blocks,
                             const LogisticParameters& parameters);

/// Throws `NonFiniteInput`.
Iterate finite_start(LogLoss& loss, Matrix parameters);

/// Where nothing fixes the common level of the intercepts, Newton's method leaves it at zero.
Matrix levelled(Matrix found, const LogisticParameters& parameters);

LinearFit fit_logistic(Backend& backend, Blocks blocks, const LogisticParameters& parameters);

}  // namespace hasten::algorithms
