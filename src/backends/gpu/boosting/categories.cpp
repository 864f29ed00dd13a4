// A group takes one categorical feature at a time. The candidates are the host's, which
// cpu/boosting/categories.cpp describes.
#include "backends/gpu/boosting/search.hpp"

namespace hasten::gpu {
namespace {

constexpr std::uint64_t too_rare = missing_key<std::uint64_t>;

/// A bitonic network whose comparisons all point one way, so that it needs no padding.
template <class Precedes>
HASTEN_DEVICE void sort_in_group(const Item& item, SortedCategory* items, int count,
                                 const Precedes& precedes) {
  for (int block = 2; block < 2 * count; block *= 2) {
    for (int step = block / 2; step > 0; step /= 2) {
      item.barrier();
      for (int i = item.local(); i < count; i += group_size) {
        const int partner = i ^ (step == block / 2 ? block - 1 : step);
        if (partner < i || partner >= count) continue;
        const SortedCategory low = items[i];
        const SortedCategory high = items[partner];
        if (precedes(high, low)) items[i] = high, items[partner] = low;
      }
    }
  }
  item.barrier();
}

template <class Real>
struct SearchCategories {
  using Standing = typename NodeSearch<Real>::Standing;
  struct Local {
    Exchange<Standing> standings;
    Exchange<Sums> sums;
    Exchange<int> counts;
  };

  TreeState state;
  const Column* columns;
  int count;
  SortedCategory* scratch;
  int scratch_each;

  /// Returns how many categories are sorted.
  HASTEN_DEVICE int cut_in_order(const Item& item, Local& local, NodeSearch<Real>& search,
                                 const Column& column, const Sums& missing, Index rows,
                                 SortedCategory* sorted) const {
    const BasicSplitRules<Real>& rules = search.rules;
    const bool xgboost = rules.rules == Rules::xgboost;
    const int all = column.bins + (xgboost ? 0 : 1);
    const auto sums_of = [&](int bin) {
      return bin == column.bins ? missing : search.entry(column.first_entry + bin);
    };
    const Real rows_per_hessian = Real(rows) / rules.hessian(search.parent.sums);
    Sums total;
    int size = 0;
    for (int bin = item.local(); bin < all; bin += group_size) {
      const Sums sums = sums_of(bin);
      const bool counts =
          xgboost || rules.hessian(sums) * rows_per_hessian >= least_category_support;
      sorted[bin] = {counts ? key_of(category_order(rules, sums)) : too_rare, bin};
      if (counts) total = total + sums, ++size;
    }
    total = local.sums.sum(item, total);
    size = local.counts.sum(item, size);
    sort_in_group(item, sorted, all, [&](const SortedCategory& a, const SortedCategory& b) {
      return a.key != b.key ? a.key < b.key : (a.bin < b.bin) == xgboost;
    });
    const int most_lowest = xgboost ? rules.max_split_categories - 1 : (size + 1) / 2;
    const int most_highest = xgboost ? most_lowest : most_lowest - 1;
    Sums earlier;
    for (int first = 0; first < size; first += group_size) {
      const int cut = first + item.local() + 1;
      const Sums own = cut < size ? sums_of(sorted[cut - 1].bin) : Sums{};
      const Scanned<Sums> sums = local.sums.scan(item, own);
      const Sums lowest = earlier + sums.before + own;
      earlier = earlier + sums.total;
      if (cut >= size) continue;
      if (cut <= most_lowest)
        search.consider(column, xgboost ? search.parent.sums - lowest : lowest, 0, xgboost, cut);
      if (size - cut <= most_highest)
        search.consider(column, total - lowest, 0, false, second_sweep + size - cut);
    }
    return size;
  }

  /// Writes the set of the bins that go right, and for scikit-learn the side of missing values.
  HASTEN_DEVICE void write_set(const Item& item, const Column& column, bool xgboost, int turn,
                               const SortedCategory* sorted, int size, BasicSplit<Real>& split,
                               std::uint32_t* set) const {
    const bool from_lowest = turn < second_sweep;
    const int cut = from_lowest ? turn : size - (turn - second_sweep);
    for (int i = item.local(); i < column.bins + (xgboost ? 0 : 1); i += group_size) {
      const int bin = sorted[i].bin;
      const bool right = xgboost ? i < cut : i >= size || (i < cut) != from_lowest;
      if (bin == column.bins)
        split.missing_left = !right;
      else if (right)
        atomic_add(set + bin / 32, 1U << (bin % 32));
    }
  }

  HASTEN_DEVICE void search_part(const Item& item, Local& local, int offset, int part,
                                 const BasicGrowingNode<Real>& node) const {
    NodeSearch<Real> search(state, offset, node);
    const bool xgboost = search.rules.rules == Rules::xgboost;
    SortedCategory* sorted = scratch + item.group() * scratch_each;
    BasicSplit<Real>& split = state.candidate<Real>(offset, state.numerical_parts + part);
    std::uint32_t* set = state.candidate_set(offset, state.numerical_parts + part);
    if (item.local() == 0) split = search.best;
    for (int j = part; j < count; j += state.categorical_parts) {
      const Column column = columns[j];
      Sums present;
      for (int bin = item.local(); bin < column.bins; bin += group_size)
        present = present + search.template finish<1>(column.first_entry + bin,
                                                      column.first_entry + column.bins);
      const Sums missing = search.parent.sums - local.sums.sum(item, present);
      if (!search.allows(column)) continue;
      const bool one_hot = xgboost && column.bins < search.rules.one_hot_below;
      for (int turn = item.local(); one_hot && turn < 2 * column.bins; turn += group_size) {
        const Sums others = search.parent.sums - search.entry(column.first_entry + turn / 2);
        search.consider(column, turn % 2 == 0 ? others : others - missing, 0, turn % 2 == 0, turn);
      }
      const int size = one_hot ? 0
                               : cut_in_order(item, local, search, column, missing,
                                              state.all_rows[offset], sorted);
      const Standing winner = search.winner(item, local.standings);
      if (winner.gain == 0 || winner.turn >> 32 != column.feature) continue;
      const auto turn = static_cast<int>(winner.turn);
      if (search.speaks_for(item, winner)) split = search.best;
      for (int w = item.local(); w < state.set_words; w += group_size)
        set[w] = one_hot && turn / 64 == w ? 1U << (turn / 2 % 32) : 0;
      item.barrier();
      if (!one_hot) write_set(item, column, xgboost, turn, sorted, size, split, set);
    }
  }

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    const int parts = state.categorical_parts;
    const int tasks = state.new_nodes() * parts;
    for (auto task = static_cast<int>(item.group()); task < tasks; task += item.groups()) {
      const BasicGrowingNode<Real>& node = state.node<Real>(state.lists->first_new + task / parts);
      if (node.searched) search_part(item, local, task / parts, task % parts, node);
    }
  }
};

}  // namespace

void Search::evaluate_categories(const TreeState& state) const {
  const int scratch_each = most_categories_ + 1;
  with_real(queue_, [&]<class Real>() {
    launch(queue_.stream(), scratch_.size() / scratch_each,
           SearchCategories<Real>{state, categorical_.data(), static_cast<int>(categorical_.size()),
                                  scratch_.data(), scratch_each});
  });
}

}  // namespace hasten::gpu
