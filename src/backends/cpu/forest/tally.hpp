#pragma once

#include "backends/cpu/forest/keys.hpp"
#include "backends/cpu/forest/routines.hpp"
#include "core/buffer.hpp"
#include "kernels/forest/summary.hpp"

namespace hasten::cpu {

/// A key's bucket is (key - low) >> shift.
struct Buckets {
  SplitKey low;
  int shift;
  Index count;

  [[nodiscard]] std::uint32_t of(SplitKey key) const {
    return (static_cast<std::uint32_t>(key) - static_cast<std::uint32_t>(low)) >> shift;
  }
};

/// Sums a node's rows by buckets, into running totals. Classes that the node lacks are left out.
class Tally {
 public:
  Tally(const ForestRoutines& routines, const ForestSetup& setup);

  void start(const RowSample& sample, LeafLimits<double> limits);
  void enter(const OpenNode& node, const WeightedRows& rows);

  /// Makes a position of the end of each bucket that holds a row. `start` is a value for each
  /// plane, or null for zeros.
  void add_up(const KeyList& list, const Buckets& buckets, const double* start);
  /// Whether a row adds just (weight, 1) and one more pair: for one target, or two classes.
  [[nodiscard]] bool is_narrow() const { return pairs_ == 2 && outputs_ == 1; }
  /// Four for each row, if that is narrow.
  [[nodiscard]] const double* amounts() const {
    return reinterpret_cast<const double*>(amounts_.data());
  }
  /// For a few narrow rows, all of their node. Position i + 1 is at key i, so they are in no order.
  void add_up_to_each(const KeyList& list);

  [[nodiscard]] const RunningTotals& totals() const { return totals_; }
  [[nodiscard]] Index planes() const { return 2 + sums_ * (has_classes_ ? 1 : 2); }
  /// The totals of a position are `totals().stride` apart.
  [[nodiscard]] const double* at(Index position) const { return totals_.planes + position; }
  /// The one that ends at a position.
  [[nodiscard]] std::int32_t bucket(Index position) const { return buckets_[position]; }
  /// The whole node's value for each plane, with deviations of zero.
  [[nodiscard]] const double* whole() const { return whole_.data(); }
  [[nodiscard]] Index most_buckets() const { return totals_.stride - padding; }

  [[nodiscard]] HostScorecard scorecard() const {
    return {setup_.growth.criterion, static_cast<int>(outputs_), ends_.data()};
  }
  /// Above the rounding of any score or gain.
  [[nodiscard]] double noise() const { return noise_; }

 private:
  using Pair = double __attribute__((vector_size(16)));
  static constexpr Index padding = 24;

  void enter_classes(const OpenNode& node, const WeightedRows& rows);
  void enter_targets(const OpenNode& node, const WeightedRows& rows);
  void fill_by_places(const KeyList& list, const Buckets& buckets);
  void fill_in_order(const KeyList& list, const Buckets& buckets);
  void run_narrow(Index buckets);
  void run_pairs(Index buckets);

  const ForestRoutines& routines_;
  const ForestSetup& setup_;
  const Index outputs_;
  const bool has_classes_;
  Index sums_ = 0;
  /// A bucket has (weight, count) for each class; or once, and then (sum, deviation) for each
  /// target or the weights of two classes.
  Index pairs_ = 0;
  Buffer<std::int32_t> slots_;  ///< For each row and output, the pair of its class.
  Buffer<Pair> amounts_;        ///< For each row: (weight, 1), and then as for a bucket.
  std::vector<std::int32_t> slot_of_class_;
  std::vector<std::int32_t> ends_;
  std::vector<SumShape> shapes_;
  std::vector<double> whole_;
  Buffer<Pair> histogram_;  ///< Zero between calls.
  Buffer<double> planes_;
  Buffer<std::int32_t> buckets_;
  RunningTotals totals_{};
  double noise_ = 0;
};

}  // namespace hasten::cpu
