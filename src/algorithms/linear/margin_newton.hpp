#pragma once

#include "algorithms/linear/margin_system.hpp"

namespace hasten::algorithms {

/// Newton's method with exact line searches (Keerthi and DeCoste, 2005). A loss with corners is
/// met as a series of rounded ones: the augmented Lagrangian method (Yan and Li, 2020).
MarginFit solve_by_newton(Backend& backend, const Table& X, MarginSystem& system,
                          const Margins& margins, bool is_dual);

}  // namespace hasten::algorithms
