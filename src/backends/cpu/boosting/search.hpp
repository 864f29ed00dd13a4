// Finds a node's best split in its histogram.
#pragma once

#include "backends/cpu/boosting/binned.hpp"

namespace hasten::cpu {

struct FoundSplit {
  Split split;
  std::vector<std::int32_t> right_bins;  ///< For a categorical feature.
};

struct SearchedNode {
  const SplitRules& rules;
  Parent parent;
  Index rows;
  const std::int64_t* histogram;
  bool counts_rows;
  std::span<const std::uint8_t> allowed;  ///< By feature; empty if all are.

  [[nodiscard]] bool allows(const Column& column) const {
    return allowed.empty() || allowed[column.feature] != 0;
  }
  [[nodiscard]] Sums entry(Index number) const {
    const std::int64_t* words = histogram + number * entry_words(counts_rows);
    return {words[0], words[1], counts_rows ? words[2] : 0};
  }
};

/// One worker's scratch space for searches.
class Searcher {
 public:
  /// Replaces `best` if one of the columns beats it.
  void search(const HistogramRoutines& routines, const SearchedNode& node, const Layout& layout,
              const ColumnRun& band, FoundSplit& best);

 private:
  struct Category {
    double order;
    std::int32_t bin;
  };

  Scan scan_of(const SearchedNode& node, Index first_entry, Index entries);
  void search_flags(const HistogramRoutines& routines, const SearchedNode& node,
                    std::span<const Column> columns, Split& best);
  void search_numbers(const HistogramRoutines& routines, const SearchedNode& node,
                      const Column& column, Split& best);
  void search_categories(const SearchedNode& node, const Column& column, FoundSplit& best);
  void split_as_xgboost(const SearchedNode& node, const Column& column, FoundSplit& best);
  void split_as_scikit_learn(const SearchedNode& node, const Column& column, const Sums& missing,
                             FoundSplit& best);
  void sort_categories();

  Buffer<std::int64_t> running_sums_;
  Buffer<double> bounds_;
  std::vector<Category> categories_;
};

/// Takes a candidate if it is allowed and beats `best`, and says whether it did.
inline bool consider(const SearchedNode& node, const Column& column, const Sums& left,
                     std::int32_t bin, bool missing_left, Split& best) {
  const double gain = split_gain(node.rules, node.parent, left, column.monotone);
  if (gain == no_gain || !best.loses_to(gain, column.feature)) return false;
  best = {gain, left, column.feature, bin, column.monotone, missing_left};
  return true;
}

/// A split whose children's unconstrained scores add up to less than this cannot win or tie.
inline double score_to_reach(const SearchedNode& node, double best_gain) {
  // Where scikit-learn pushes a value away from zero, its score can exceed the unconstrained one.
  const ValueRange range = node.parent.range;
  if (node.rules.rules == Rules::scikit_learn && (range.lower > 0 || range.upper < 0)) return 0;
  const double gain = std::max(best_gain, node.rules.gain_to_beat);
  constexpr double rounding = 1e-13;
  return std::max(node.parent.score + gain - rounding * (std::abs(node.parent.score) + gain), 0.0);
}

/// A test of the same, with no division, for one candidate.
inline bool may_reach(const SearchedNode& node, const Sums& left, double score) {
  const SplitRules& rules = node.rules;
  const Sums right = node.parent.sums - left;
  const double left_gradient = rules.gradient(left);
  const double right_gradient = rules.gradient(right);
  const double left_curvature = rules.hessian(left) + rules.l2;
  const double right_curvature = rules.hessian(right) + rules.l2;
  return (left.hessian >= rules.least_hessian) & (right.hessian >= rules.least_hessian) &
         (left_gradient * left_gradient * right_curvature +
              right_gradient * right_gradient * left_curvature >=
          score * left_curvature * right_curvature);
}

}  // namespace hasten::cpu
