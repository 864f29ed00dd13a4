// Cheap bounds pass over nearly every candidate, and the shared formula settles the rest.
// Candidates count in the order that both libraries try them: from the left with missing values on
// the right, and then from the right with missing values on the left.
#include "backends/cpu/boosting/search.hpp"

namespace hasten::cpu {
namespace {

constexpr std::int32_t few_bins = 4;

/// Most columns of a sparse matrix come here.
void search_few(const SearchedNode& node, const Column& column, double& to_reach, Split& best) {
  Sums through[few_bins];
  Sums present;
  for (std::int32_t bin = 0; bin < column.bins; ++bin)
    through[bin] = present = present + node.entry(column.first_entry + bin);
  const auto weigh = [&](const Sums& left, std::int32_t bin, bool missing_left) {
    if (may_reach(node, left, to_reach) && consider(node, column, left, bin, missing_left, best))
      to_reach = score_to_reach(node, best.gain);
  };
  for (std::int32_t bin = 0; bin < column.bins; ++bin) weigh(through[bin], bin, false);
  const Sums missing = node.parent.sums - present;
  for (std::int32_t bin = column.bins - 2; bin >= 0 && !missing.is_zero(); --bin)
    weigh(through[bin] + missing, bin, true);
}

}  // namespace

void Searcher::search(const HistogramRoutines& routines, const SearchedNode& node,
                      std::span<const Column> columns, FoundSplit& best) {
  double to_reach = score_to_reach(node, best.split.gain);
  for (const Column& column : columns) {
    if (!node.allowed.empty() && node.allowed[column.feature] == 0) continue;
    if (column.bins <= few_bins && !column.categorical) {
      search_few(node, column, to_reach, best.split);
      continue;
    }
    if (column.categorical)
      search_categories(node, column, best);
    else
      search_numbers(routines, node, column, best.split);
    to_reach = score_to_reach(node, best.split.gain);
  }
}

void Searcher::search_numbers(const HistogramRoutines& routines, const SearchedNode& node,
                              const Column& column, Split& best) {
  const Index room = round_up(column.bins + 16, 8);
  std::int64_t* sums = running_sums_.reserve(3 * room);
  double* bounds = bounds_.reserve(2 * room);
  const Scan scan{node.histogram + column.first_entry * entry_words(node.counts_rows),
                  column.bins,
                  node.counts_rows,
                  node.rules,
                  node.parent.sums,
                  sums,
                  sums + room,
                  sums + 2 * room,
                  {bounds, bounds + room}};
  const ScanResult result = routines.scan(scan);
  double to_reach = score_to_reach(node, best.gain);
  for (const bool missing_left : {false, true}) {
    if (result.highest[missing_left] < to_reach) continue;
    const double* bound = scan.bounds[missing_left];
    const auto left_of = [&](Index bin) {
      const Sums present{scan.gradients[bin], scan.hessians[bin],
                         node.counts_rows ? scan.rows[bin] : 0};
      return missing_left ? present + result.missing : present;
    };
    // The highest bound nearly always wins, so its gain rules out the slope that leads up to it.
    const Index peak =
        std::find(bound, bound + column.bins - 1, result.highest[missing_left]) - bound;
    const double peak_gain = split_gain(node.rules, node.parent, left_of(peak), column.monotone);
    to_reach = score_to_reach(node, std::max(best.gain, peak_gain));
    for (std::int32_t step = 0; step < column.bins - missing_left; ++step) {
      const std::int32_t bin = missing_left ? column.bins - 2 - step : step;
      if (bound[bin] >= to_reach && consider(node, column, left_of(bin), bin, missing_left, best))
        to_reach = std::max(to_reach, score_to_reach(node, best.gain));
    }
  }
}

}  // namespace hasten::cpu
