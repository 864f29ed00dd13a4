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
/// A split's gain is taken as W / (w (W - w)) Σ factor (sum - w mean)², for a left weight w. That
/// is exact for Gini and squared error, and at least the true gain for the other criteria.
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

/// Row i adds `amounts[i]`, of one pair of doubles or of two, to the histogram. Its place there, in
/// pairs, is its bucket times `pairs`, plus its slot if there are slots, plus (i % 4)
/// `copy_stride`.
struct HistogramJob {
  const std::int32_t* keys;
  Index count;
  std::int32_t low;
  int shift;
  int pairs;
  int copy_stride;
  const std::int32_t* slots;
  const double* amounts;
  double* histogram;
};

/// Arrays of keys, slots and places have room for a vector more.
struct ForestRoutines {
  /// For keys of 1, 2 and 4 bytes, `stride` bytes apart. Writes the lowest and the highest too.
  void (*gather[3])(const char* keys, Index stride, const std::int32_t* rows, Index count,
                    std::int32_t* out, std::int32_t* range);
  /// With slots, an amount is one pair; without, two.
  void (*add_rows)(const HistogramJob&);
  /// Lists the places of the keys whose bucket's number, modulo 128, is a set bit. Returns how
  /// many.
  Index (*pick)(const std::int32_t* keys, Index count, std::int32_t low, int shift,
                const std::uint32_t* bits, std::int32_t* places);
  /// Writes the sums of the four amounts of the rows whose keys are at most `last`.
  void (*sum_up_to)(const std::int32_t* keys, Index count, std::int32_t last, const double* amounts,
                    double* sums);
  /// For each key, sums the four amounts of the rows whose keys are no higher, into four planes.
  /// There are at most three vectors' worth of doubles.
  void (*sum_up_to_each)(const std::int32_t* keys, Index count, const double* amounts,
                         double* planes, Index stride);
  /// Counts the lower keys for each.
  void (*rank_keys)(const std::int32_t* keys, Index count, std::int32_t* ranks);
  /// out[p] is the gain at position p + 1, or -1 if a side is too small. Returns the highest.
  double (*gains)(const RunningTotals&, double* out);
  /// out[p] is at least the gain of any split between positions p and p + 1, or -1 if there is
  /// none. Returns the highest.
  double (*bounds)(const RunningTotals&, double* out);
};

}  // namespace hasten::cpu
