// The best split of a node, without sorting it.
//
// Rows are summed in buckets of keys. The ends of the buckets are candidates, and a bound rules out
// the insides of most; the others are searched in the same way. Few keys get a bucket each, by
// their ranks. Vector code only picks candidates: scikit-learn's own formula decides among them.
#pragma once

#include "backends/cpu/backend.hpp"
#include "backends/cpu/forest/tally.hpp"

namespace hasten::cpu {

/// The splits on one feature, with missing values on one side.
struct SplitFamily {
  Index feature = -1;
  bool missing_left = false;
  double drawn_threshold = 0;
};

struct BestSplit {
  SplitFamily family{};
  SplitKey last_left = 0;
  Index left_rows = 0;
  double score = -std::numeric_limits<double>::infinity();
};

class SplitSearch {
 public:
  SplitSearch(const Machine& machine, const ForestSetup& setup);

  void start(const RowSample& sample);
  void enter(const OpenNode& node, const WeightedRows& rows);
  /// What follows is of this family, and loses a tie against those before. A split whose last left
  /// key is below `least_key` is no candidate.
  void begin(const SplitFamily& family, SplitKey least_key = std::numeric_limits<SplitKey>::min());
  /// This family wins a tie against the present best after all.
  void let_tie_win() { tie_rows_ = std::numeric_limits<Index>::max(); }

  /// Every split after a key of the list. `start` has the totals of the rows left of them all.
  void try_all(const KeyList& list, const double* start = nullptr);
  /// The same for keys that all other rows are left of, and the split before them.
  void try_all_on_right(const KeyList& list);
  /// One split. The rows that are not listed go left if `rest_left`. It overwrites the keys.
  void try_one(const KeyList& list, SplitKey last_left, bool rest_left);

  [[nodiscard]] const BestSplit& best() const { return best_; }
  /// No later family can win.
  [[nodiscard]] bool is_settled() const { return is_settled_; }

 private:
  /// A run of buckets that is still to be searched. Its keys and its start are in the arenas.
  struct Part {
    Index first;
    Index count;
    Index start;
    double bound;
  };

  void search(const KeyList& list, const double* start);
  template <class LastKey>
  void try_positions(const LastKey& last_key);
  /// The totals of the left side are `stride` apart.
  template <class LastKey>
  void consider(const double* left, Index stride, const LastKey& last_key);
  void defer_open_buckets(const KeyList& list, const Buckets& buckets);
  /// The totals of the rows that are not in the list.
  const double* totals_without(const KeyList& list);

  const Machine& machine_;
  const ForestSetup& setup_;
  Tally tally_;
  LeafLimits<double> limits_{};
  ValueRange allowed_{};
  double node_score_ = 0;
  SplitFamily family_;
  SplitKey least_key_ = 0;
  int direction_ = 0;
  BestSplit best_;
  Index tie_rows_ = 0;  ///< A split with fewer rows on its left wins a tie against the best.
  bool is_settled_ = false;
  double least_gain_ = 0;  ///< That can still win.

  Buffer<double> gains_;
  Buffer<std::int32_t> part_of_bucket_;
  Buffer<std::int32_t> picked_;
  std::vector<double> rest_;
  std::vector<Part> parts_;
  std::vector<SplitKey> key_arena_;
  std::vector<std::int32_t> place_arena_;
  std::vector<double> start_arena_;
  Index arena_size_ = 0;
};

}  // namespace hasten::cpu
