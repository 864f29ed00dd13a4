// Cheap bounds pass over nearly every candidate, and the shared formula settles the rest.
// Candidates count in the order that both libraries try them: from the left with missing values on
// the right, and then from the right with missing values on the left.
#include "backends/cpu/boosting/search.hpp"

namespace hasten::cpu {
namespace {

constexpr std::int32_t few_bins = 4;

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
                      const Layout& layout, const ColumnRun& band, FoundSplit& best) {
  const auto columns = std::span(layout.columns).subspan(band.columns.first, band.columns.count);
  const Index flags =
      std::clamp<Index>(band.entries.end() - layout.first_flag_entry, 0, band.columns.count);
  if (flags > 0) search_flags(routines, node, columns.last(flags), best.split);
  double to_reach = score_to_reach(node, best.split.gain);
  for (const Column& column : columns.first(columns.size() - flags)) {
    if (!node.allows(column)) continue;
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

Scan Searcher::scan_of(const SearchedNode& node, Index first_entry, Index entries) {
  const Index room = round_up(entries + 16, 8);
  std::int64_t* sums = running_sums_.reserve(3 * room);
  double* bounds = bounds_.reserve(2 * room);
  return {.entries = node.histogram + first_entry * entry_words(node.counts_rows),
          .bins = entries,
          .counts_rows = node.counts_rows,
          .rules = node.rules,
          .total = node.parent.sums,
          .gradients = sums,
          .hessians = sums + room,
          .rows = sums + 2 * room,
          .bounds = {bounds, bounds + room}};
}

void Searcher::search_flags(const HistogramRoutines& routines, const SearchedNode& node,
                            std::span<const Column> columns, Split& best) {
  const Scan scan = scan_of(node, columns[0].first_entry, std::ssize(columns));
  double to_reach = score_to_reach(node, best.gain);
  if (routines.scan_flags(scan) < to_reach) return;
  for (Index j = 0; j < scan.bins; ++j) {
    if (scan.bounds[0][j] >= to_reach && node.allows(columns[j]) &&
        consider(node, columns[j], node.entry(columns[j].first_entry), 0, false, best))
      to_reach = score_to_reach(node, best.gain);
  }
}

void Searcher::search_numbers(const HistogramRoutines& routines, const SearchedNode& node,
                              const Column& column, Split& best) {
  const Scan scan = scan_of(node, column.first_entry, column.bins);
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
