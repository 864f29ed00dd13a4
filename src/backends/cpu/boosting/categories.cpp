// Categories are put in the order of their values, in which the best partition is a cut (Fisher,
// "On grouping for maximum homogeneity", 1958). Each library has its own guards against rare ones.
#include "backends/cpu/boosting/search.hpp"

namespace hasten::cpu {

/// Ties keep their order.
void Searcher::sort_categories() {
  constexpr Index few = 160;
  const Index size = std::ssize(categories_);
  if (size > few) {
    std::ranges::stable_sort(categories_, {}, &Category::order);
    return;
  }
  // Counting the lower ones has no branch to mispredict. A float settles nearly every comparison.
  Category sorted[few];
  float keys[few];
  std::uint8_t taken[few] = {};
  for (Index i = 0; i < size; ++i) keys[i] = static_cast<float>(categories_[i].order);
  for (Index i = 0; i < size; ++i) {
    std::int32_t lower = 0;
    for (Index j = 0; j < size; ++j) lower += keys[j] < keys[i] ? 1 : 0;
    Index place = lower + taken[lower]++;
    for (; place > lower && categories_[i].order < sorted[place - 1].order; --place)
      sorted[place] = sorted[place - 1];
    sorted[place] = categories_[i];
  }
  std::copy_n(sorted, size, categories_.begin());
}

void Searcher::search_categories(const SearchedNode& node, const Column& column, FoundSplit& best) {
  Sums missing = node.parent.sums;
  for (std::int32_t bin = 0; bin < column.bins; ++bin)
    missing = missing - node.entry(column.first_entry + bin);
  categories_.clear();
  if (node.rules.rules == Rules::scikit_learn)
    return split_as_scikit_learn(node, column, missing, best);
  if (column.bins >= node.rules.one_hot_below) return split_as_xgboost(node, column, best);
  for (std::int32_t bin = 0; bin < column.bins; ++bin) {
    const Sums others = node.parent.sums - node.entry(column.first_entry + bin);
    for (const bool missing_left : {true, false}) {
      if (consider(node, column, missing_left ? others : others - missing, 0, missing_left,
                   best.split))
        best.right_bins = {bin};
    }
  }
}

/// The lowest values go right. From either end, missing values stay with the categories not
/// reached.
void Searcher::split_as_xgboost(const SearchedNode& node, const Column& column, FoundSplit& best) {
  for (std::int32_t bin = 0; bin < column.bins; ++bin)
    categories_.push_back({category_order(node.rules, node.entry(column.first_entry + bin)), bin});
  sort_categories();
  const double to_reach = score_to_reach(node, best.split.gain);
  std::int32_t right_count = 0;
  for (const bool from_lowest : {true, false}) {
    Sums reached;
    for (std::int32_t count = 1; count < std::min(column.bins, node.rules.max_split_categories);
         ++count) {
      reached =
          reached + node.entry(column.first_entry +
                               categories_[from_lowest ? count - 1 : column.bins - count].bin);
      const Sums left = from_lowest ? node.parent.sums - reached : reached;
      if (may_reach(node, left, to_reach) &&
          consider(node, column, left, 0, from_lowest, best.split))
        right_count = from_lowest ? count : column.bins - count;
    }
  }
  if (right_count == 0) return;
  best.right_bins.resize(right_count);
  for (std::int32_t i = 0; i < right_count; ++i) best.right_bins[i] = categories_[i].bin;
}

/// Missing values are one more category. Up to half of the common ones, from either end, go left.
void Searcher::split_as_scikit_learn(const SearchedNode& node, const Column& column,
                                     const Sums& missing, FoundSplit& best) {
  const SplitRules& rules = node.rules;
  const auto sums_of = [&](std::int32_t bin) {
    return bin == column.bins ? missing : node.entry(column.first_entry + bin);
  };
  const double rows_per_hessian = static_cast<double>(node.rows) / rules.hessian(node.parent.sums);
  for (std::int32_t bin = 0; bin <= column.bins; ++bin) {
    if (rules.hessian(sums_of(bin)) * rows_per_hessian >= least_category_support)
      categories_.push_back({category_order(rules, sums_of(bin)), bin});
  }
  if (categories_.size() < 2) return;
  // scikit-learn's comparison never says "equal", so a merge sort leaves ties in reverse.
  std::ranges::reverse(categories_);
  sort_categories();

  const Index size = std::ssize(categories_);
  const double to_reach = score_to_reach(node, best.split.gain);
  std::span<const Category> chosen;
  for (const bool from_lowest : {true, false}) {
    Sums left;
    for (Index count = 1; count <= (size + 1) / 2 - (from_lowest ? 0 : 1); ++count) {
      left = left + sums_of(categories_[from_lowest ? count - 1 : size - count].bin);
      if (may_reach(node, left, to_reach) && consider(node, column, left, 0, false, best.split))
        chosen = std::span(categories_).subspan(from_lowest ? 0 : size - count, count);
    }
  }
  if (chosen.empty()) return;
  std::vector<bool> goes_left(column.bins + 1);
  for (const Category& category : chosen) goes_left[category.bin] = true;
  best.split.missing_left = goes_left.back();
  best.right_bins.clear();
  for (std::int32_t bin = 0; bin < column.bins; ++bin) {
    if (!goes_left[bin]) best.right_bins.push_back(bin);
  }
}

}  // namespace hasten::cpu
