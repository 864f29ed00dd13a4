// The vector loops of a search for splits.
#pragma once

#include "hasten/view.hpp"

namespace hasten::cpu {

/// Up to this many keys can be ranked against each other.
inline constexpr int most_ranked = 64;

/// What the loops need to know of one sum. A row adds its weight times a value to it.
struct SumShape {
  double mean;
  double factor;  ///< Of its squared excess, in a gain.
  /// The inverses of how far a row's value can be above the mean, and below it.
  double inverse_above;
  double inverse_below;
};

/// A node's rows in the order of a feature, as running totals at some positions. Position 0 is what
/// lies left of them all. Each kind of total is a plane, with room for a vector past its end.
///
/// A split's gain is taken as W / (w (W - w)) Σ factor (sum - w mean)², for a left weight w. That is
/// exact for Gini and squared error, and at least the true gain for the other criteria.
struct RunningTotals {
  /// The weights, the counts, each sum, and for targets each sum of |target - mean|.
  const double* planes;
  Index stride;
  Index last;
  int sums;  ///< Those that count.
  bool has_deviations;
  const SumShape* shapes;
  double weight;
  double count;
  double lightest_row;
  double least_weight;  ///< Of a side.
  double least_count;
};

struct ForestRoutines {
  /// Counts the lower keys for each. Both arrays have room for a vector more.
  void (*rank_keys)(const std::int32_t* keys, Index count, std::int32_t* ranks);
  /// out[p] is the gain at position p + 1, or -1 if a side is too small. Returns the highest.
  double (*gains)(const RunningTotals&, double* out);
  /// out[p] is at least the gain of any split between positions p and p + 1, or -1 if there is
  /// none. Returns the highest.
  double (*bounds)(const RunningTotals&, double* out);
};

}  // namespace hasten::cpu
