// The areas under the ROC and the precision-recall curve, a piece at a time.
#pragma once

#include "kernels/boosting/losses.hpp"

namespace hasten {

/// Weights in fixed point: of one row, or of all with a prediction above some level.
struct Outcomes {
  std::int64_t positive = 0;
  std::int64_t negative = 0;
};

/// Of the class `output` against the rest, or else of a label from 0 to 1.
template <class Real>
HASTEN_SHARED Real positive_share(Real label, Index output, bool is_class) {
  return !is_class ? label : label == Real(output) ? 1 : 0;
}

/// The area between two neighbouring points, not yet divided by the totals. Precision follows the
/// straight line between their counts (Davis and Goadrich, 2006).
template <class Real>
HASTEN_SHARED Real piece_of_area(MetricKind kind, Outcomes from, Outcomes to) {
  if (kind == MetricKind::auc)
    return Real(to.negative - from.negative) * Real(to.positive + from.positive) * 0.5;
  if (to.positive == from.positive) return 0;
  const auto gained = Real(to.positive - from.positive);
  const auto before = Real(from.positive + from.negative);
  const Real slope = 1 + Real(to.negative - from.negative) / gained;
  const Real offset = Real(from.positive) - before / slope;
  return (gained + (before > 0 ? offset * log_one_plus(slope * gained / before) : 0)) / slope;
}

struct Curve {
  double area = 0;  ///< The sum of the pieces.
  Outcomes totals{};
};

}  // namespace hasten
