#pragma once

#include "algorithms/linear/log_loss.hpp"

namespace hasten::algorithms {

/// Newton's method. With an L1 penalty each step stays within one orthant, where the objective is
/// smooth (Keskar, Nocedal, Öztoprak and Wächter, 2016). `start` is the loss's last evaluation.
/// The gradient is relative to that at `origin`, or else at the start.
Minimum minimize_by_newton(LogLoss& loss, Iterate start, const LogisticParameters& parameters,
                           const Iterate* origin = nullptr);

}  // namespace hasten::algorithms
