// NDCG's terms, and LambdaMART's for a pair of rows (Burges, "From RankNet to LambdaRank to
// LambdaMART", 2010), scaled as XGBoost scales them.
#pragma once

#include "kernels/boosting/losses.hpp"

namespace hasten {

/// Labels for the exponential gain are whole numbers up to this.
inline constexpr double most_relevance = 31;

HASTEN_SHARED double relevance_gain(double label, bool exponential_gain) {
  return exponential_gain ? static_cast<double>((std::int64_t{1} << static_cast<int>(label)) - 1)
                          : label;
}

/// 1 / log2(place + 2), with places counted from zero.
HASTEN_SHARED double place_discount(Index place) {
  return 0.6931471805599453 / logarithm(static_cast<double>(place + 2));
}

/// For the better row of a pair, which leads the other by `lead`. The other's gradient is the
/// opposite. `change` is what swapping the two would do to the metric.
HASTEN_SHARED Derivatives<double> pair_derivatives(double lead, double change,
                                                   bool divides_by_distance) {
  const double weight = absolute(change) / (divides_by_distance ? absolute(lead) + 0.01 : 1);
  const double wrong = 1 / (1 + exponential(lead));
  return {-wrong * weight, 2 * at_least(wrong * (1 - wrong), 1e-16) * weight};
}

}  // namespace hasten
