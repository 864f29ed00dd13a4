#include "backends/gpu/boosting/search.hpp"

namespace hasten::gpu {
namespace {

/// A thread takes a whole feature with up to this many bins. A subgroup shares a larger one.
constexpr int few_bins = 8;
constexpr Index most_parts = 32;

template <class Real>
struct SearchNumbers {
  using Local = Exchange<typename NodeSearch<Real>::Standing>;

  TreeState state;
  const Column* few;
  int few_count;
  const Column* many;
  int many_count;

  /// Each of `width` lanes takes a run of the bins.
  HASTEN_DEVICE void search_column(const Item& item, NodeSearch<Real>& search, const Column column,
                                   int width) const {
    const int run = (column.bins + width - 1) / width;
    const int first = (item.lane() & (width - 1)) * run;
    const int end = at_most(first + run, column.bins);
    Sums own;
    for (int bin = first; bin < end; bin += 4)
      own = own + search.template finish<4>(column.first_entry + bin, column.first_entry + end);
    const Scanned<Sums> sums = scan_lanes(item, own, width);
    if (first >= end || !search.allows(column)) return;
    const Sums missing = search.parent.sums - sums.total;
    Sums left = sums.before;
    for (int bin = first; bin < end; ++bin) {
      left = left + search.entry(column.first_entry + bin);
      search.consider(column, left, bin, false, bin);
      if (!missing.is_zero() && bin + 1 < column.bins)
        search.consider(column, left + missing, bin, true, second_sweep - bin);
    }
  }

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    const int parts = state.numerical_parts;
    const int first_new = state.lists->first_new;
    const int tasks = state.new_nodes() * parts;
    for (auto task = static_cast<int>(item.group()); task < tasks; task += item.groups()) {
      const int offset = task / parts;
      const int part = task % parts;
      const BasicGrowingNode<Real>& node = state.node<Real>(first_new + offset);
      if (!node.searched) continue;
      NodeSearch<Real> search(state, offset, node);
#pragma unroll 1
      for (int list = 0; list < 2; ++list) {
        const int width = list == 0 ? item.subgroup_size() : 1;
        const int count = list == 0 ? many_count : few_count;
        const int at_once = group_size / width;
        const int own = list == 0 ? item.subgroup() : item.local();
        for (int j = part * at_once; j < count; j += parts * at_once)
          search_column(item, search,
                        j + own < count ? (list == 0 ? many : few)[j + own] : Column{}, width);
      }
      if (search.speaks_for(item, search.winner(item, local)))
        state.candidate<Real>(offset, part) = search.best;
    }
  }
};

}  // namespace

Search::Search(Queue& queue, const Layout& layout, int width) : queue_(queue) {
  std::vector<Column> few;
  std::vector<Column> many;
  std::vector<Column> categorical;
  for (const Column& column : layout.columns) {
    const bool is_categorical = layout.features[column.feature].address.categorical != 0;
    (is_categorical ? categorical : column.bins <= few_bins ? few : many).push_back(column);
    if (is_categorical) most_categories_ = std::max(most_categories_, column.bins);
  }
  few_bins_ = {queue, few};
  many_bins_ = {queue, many};
  categorical_ = {queue, categorical};
  const int subgroups = group_size / queue.stream().capabilities().lanes;
  numerical_parts_ = static_cast<int>(std::min(
      std::max(ceil_div(many_bins_.size(), subgroups), ceil_div(few_bins_.size(), group_size)),
      most_parts));
  categorical_parts_ = static_cast<int>(std::min(categorical_.size(), most_parts));
  if (categorical.empty()) return;
  const Index groups = std::min(queue.groups_for(2 * width * categorical_parts_, 4),
                                (Index{1} << 22) / most_categories_);
  scratch_ = {queue, groups * (most_categories_ + 1)};
}

void Search::evaluate(const TreeState& state) const {
  if (categorical_parts_ > 0) evaluate_categories(state);
  if (numerical_parts_ == 0) return;
  with_real(queue_, [&]<class Real>() {
    launch(queue_.stream(), queue_.groups_for(2 * state.width * numerical_parts_, 4),
           SearchNumbers<Real>{state, few_bins_.data(), static_cast<int>(few_bins_.size()),
                               many_bins_.data(), static_cast<int>(many_bins_.size())});
  });
}

}  // namespace hasten::gpu
