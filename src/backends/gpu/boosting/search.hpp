// Subtracts histograms and weighs splits. A group takes one new node and one part of the features.
#pragma once

#include "backends/gpu/boosting/tree_state.hpp"

namespace hasten::gpu {

/// A category's place in the order that the best partition cuts.
struct SortedCategory {
  std::uint64_t key;
  std::int32_t bin;
};

class Search {
 public:
  Search(Queue& queue, const Layout& layout, int width);

  [[nodiscard]] int numerical_parts() const { return numerical_parts_; }
  [[nodiscard]] int categorical_parts() const { return categorical_parts_; }
  [[nodiscard]] int set_words() const { return static_cast<int>(ceil_div(most_categories_, 32)); }

  /// Fills in the candidates of the new nodes that are searched.
  void evaluate(const TreeState& state) const;

 private:
  void evaluate_categories(const TreeState& state) const;

  Queue& queue_;
  Array<Column> few_bins_;
  Array<Column> many_bins_;
  Array<Column> categorical_;
  int numerical_parts_ = 0;
  int categorical_parts_ = 0;
  int most_categories_ = 0;
  Array<SortedCategory> scratch_;  ///< For each group: its feature's bins, and missing values.
};

/// A new node's histogram, and the best split that one thread has found in it.
template <class Real>
class NodeSearch {
 public:
  /// Of two, the better has the higher gain, or else the lower feature, or else was tried first.
  struct Standing {
    std::int64_t gain;
    std::int64_t turn;

    HASTEN_DEVICE bool beats(const Standing& other) const {
      return gain > other.gain || (gain == other.gain && turn < other.turn);
    }
  };

  HASTEN_DEVICE NodeSearch(const TreeState& state, int offset, const BasicGrowingNode<Real>& node)
      : rules(state.frontier<Real>().rules),
        parent{node.sums, node.range, node_score(rules, node.sums, node.value)},
        mask_(state.masks == nullptr ? nullptr : state.masks + offset * state.features),
        counts_rows_(state.counts_rows) {
    const HistogramSource source = state.sources[offset];
    histogram_ = state.histogram(source.slot);
    subtracted_ =
        source.subtracted_slot == none ? nullptr : state.histogram(source.subtracted_slot);
  }

  HASTEN_DEVICE bool allows(const Column& column) const {
    return mask_ == nullptr || mask_[column.feature] != 0;
  }
  HASTEN_DEVICE Sums entry(int number) const { return read(histogram_, number); }

  /// Finishes up to `Count` entries, and returns their sum. Each must be finished once.
  template <int Count>
  HASTEN_DEVICE Sums finish(int first, int end) const {
    Sums found[Count];
    HASTEN_UNROLL for (int k = 0; k < Count; ++k) {
      if (first + k >= end) continue;
      found[k] =
          entry(first + k) - (subtracted_ != nullptr ? read(subtracted_, first + k) : Sums{});
    }
    Sums total;
    HASTEN_UNROLL for (int k = 0; k < Count; ++k) {
      total = total + found[k];
      if (subtracted_ == nullptr || first + k >= end) continue;
      std::int64_t* words = histogram_ + (first + k) * entry_words(counts_rows_);
      if (counts_rows_)
        words[0] = found[k].gradient, words[1] = found[k].hessian, words[2] = found[k].rows;
      else
        *reinterpret_cast<Entry*>(words) = {found[k].gradient, found[k].hessian};
    }
    return total;
  }

  /// `turn` is the candidate's place in the order that the host tries a feature's in.
  HASTEN_DEVICE void consider(const Column& column, const Sums& left, int bin, bool missing_left,
                              int turn) {
    const Real gain = split_gain(rules, parent, left, column.monotone);
    // Positive gains are in the order of their bits, and `no_gain` is below zero.
    const Standing found{bits_as<std::int64_t>(gain), std::int64_t{column.feature} << 32 | turn};
    if (!found.beats(standing)) return;
    standing = found;
    best = {gain,        left, column.feature, bin, static_cast<std::int8_t>(column.monotone),
            missing_left};
  }

  /// The best of the group's. Its gain is zero if no thread has found a split.
  HASTEN_DEVICE Standing winner(const Item& item, Exchange<Standing>& exchange) const {
    return exchange.reduce(item, standing,
                           [](Standing a, Standing b) { return a.beats(b) ? a : b; });
  }
  HASTEN_DEVICE bool speaks_for(const Item& item, const Standing& winner) const {
    return winner.gain == 0 ? item.local() == 0 : !winner.beats(standing);
  }

  const BasicSplitRules<Real> rules;
  const BasicParent<Real> parent;
  Standing standing{};
  BasicSplit<Real> best;

 private:
  struct alignas(16) Entry {
    std::int64_t gradient;
    std::int64_t hessian;
  };

  HASTEN_DEVICE Sums read(const std::int64_t* histogram, int number) const {
    const std::int64_t* words = histogram + number * entry_words(counts_rows_);
    if (counts_rows_) return {words[0], words[1], words[2]};
    const Entry both = *reinterpret_cast<const Entry*>(words);
    return {both.gradient, both.hessian, 0};
  }

  std::int64_t* histogram_;
  const std::int64_t* subtracted_;
  const std::uint8_t* mask_;
  bool counts_rows_;
};

/// After all of a feature's candidates from its lower end, those from its upper end are tried.
inline constexpr int second_sweep = 1 << 17;

}  // namespace hasten::gpu
