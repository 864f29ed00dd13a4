// Ridge regressions for several penalties, and the residual that each row would have if it were
// left out (Rifkin and Lippert, 2007).
#pragma once

#include "algorithms/blocks.hpp"
#include "hasten/linear.hpp"

namespace hasten::algorithms {

class LeaveOneOut : public Interface {
 public:
  /// Times the roots of the weights, with a row for each penalty, then each target.
  [[nodiscard]] virtual Matrix residuals(Range candidates) const = 0;
  /// To all rows, with one candidate for all targets, or one for each.
  [[nodiscard]] virtual LinearFit fit(std::span<const Index> chosen) const = 0;
};

/// It borrows the block and the penalties.
std::unique_ptr<LeaveOneOut> leave_one_out(Backend& backend, const Block& block,
                                           bool fits_intercept, Doubles penalties);

}  // namespace hasten::algorithms
