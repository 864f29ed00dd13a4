#include "algorithms/boosting/bins.hpp"

#include <cmath>
#include <limits>

#include "algorithms/boosting/quantiles.hpp"
#include "collective/collective.hpp"
#include "core/constants.hpp"

namespace hasten::algorithms {
namespace {

using Cuts = std::vector<double>;

/// Calls visit(groups, first_column) for batches of sorted columns.
template <class Visit>
void for_sorted_columns(Backend& backend, LabelledBlocks blocks, Rules rules, double scale,
                        const SpillOptions& spill, const Visit& visit) {
  const Context& context = backend.context;
  const Index columns = blocks[0].X.columns();
  for (Index first = 0, width = 0; first < columns; first += width) {
    width = std::min(backend.boosting->columns_per_sort(blocks, first, rules), columns - first);
    width = context.communicator->allreduce(width, Reduction::minimum);
    visit(RankedGroups(context,
                       backend.boosting->sort_columns(blocks, {first, width}, rules, scale, spill),
                       score_type(rules)),
          first);
  }
}

/// The weight at which part `j` of `parts` equal ones begins.
std::int64_t start_of_part(std::int64_t total, Index j, Index parts) {
  return total / parts * j + total % parts * j / parts + 1;
}

/// Selects the queries, and adds each answer to its group's list, once and in order.
void collect(const RankedGroups& groups, std::vector<RankedValue> queries,
             std::vector<std::vector<RankedValue>>& found) {
  groups.select(queries);
  for (const RankedValue& answer : queries) {
    std::vector<RankedValue>& list = found[answer.group];
    if (list.empty() || list.back().value != answer.value) list.push_back(answer);
  }
}

/// Values that fill a bin alone waste the quantiles that fall on them. This gives each its own bin,
/// and shares the other bins among the rest of the weight. It says whether there was need and room.
bool ask_around_heavy_values(const RankedGroups& groups, Index group, Index bins,
                             std::vector<RankedValue> heavy, std::vector<RankedValue>& queries) {
  std::int64_t rest = groups.total(group);
  if (std::ssize(heavy) == bins - 1) return false;
  std::erase_if(
      heavy, [&](const RankedValue& value) { return value.through - value.below < rest / bins; });
  const Index parts = bins - 2 * std::ssize(heavy);
  if (parts < 1) return false;
  for (const RankedValue& value : heavy) rest -= value.through - value.below;
  std::int64_t skipped = 0;
  auto next = heavy.begin();
  for (Index j = 1; j <= parts; ++j) {
    const std::int64_t start = start_of_part(rest, j, parts);
    for (; next != heavy.end() && next->below < start + skipped; ++next) {
      queries.insert(queries.end(),
                     {groups.query(group, next->through), groups.query(group, next->through + 1)});
      skipped += next->through - next->below;
    }
    if (j < parts) queries.push_back(groups.query(group, start + skipped));
  }
  return true;
}

/// Replaces the values of each group that has more than bins[group] with quantiles.
void thin_to_quantiles(const RankedGroups& groups, std::span<const Index> bins,
                       std::vector<Cuts>& values) {
  std::vector<Index> crowded;
  std::vector<RankedValue> queries;
  std::vector<RankedValue> highest;
  for (Index group = 0; group < groups.size(); ++group) {
    if (std::ssize(values[group]) <= bins[group]) continue;
    crowded.push_back(group);
    highest.push_back(groups.query(group, groups.total(group)));
    for (Index j = 1; j < bins[group]; ++j)
      queries.push_back(groups.query(group, start_of_part(groups.total(group), j, bins[group])));
  }
  std::vector<std::vector<RankedValue>> found(groups.size());
  collect(groups, std::exchange(queries, {}), found);
  for (const Index group : crowded) {
    if (ask_around_heavy_values(groups, group, bins[group], found[group], queries))
      found[group].clear();
  }
  collect(groups, std::move(queries), found);
  groups.select(highest);
  for (const RankedValue& top : highest) {
    Cuts& kept = values[top.group];
    kept.resize(1);
    for (const RankedValue& quantile : found[top.group]) {
      if (quantile.below > 0) kept.push_back(quantile.value);
    }
    // The caller sees from the last value whether float32 has room above them all.
    if (top.value == std::numeric_limits<float>::max()) kept.back() = top.value;
  }
}

void require_categories(Doubles codes, Index feature) {
  const std::string name = "categorical feature " + std::to_string(feature);
  if (std::ssize(codes) > most_bins) throw InvalidInput(name + " has more than 65535 categories");
  for (const double code : codes) {
    if (code < 0 || code >= category_limit || code != std::floor(code))
      throw InvalidInput(name + " holds " + std::to_string(code) +
                         ", which is not a whole number from 0 to 2^24 - 1");
  }
}

bool is_categorical(const BinningOptions& options, Index feature) {
  return !options.categories.empty() && options.categories[feature] >= 0;
}

void add_feature(Bins& bins, const BoostingParameters& parameters, Doubles cuts, bool has_missing) {
  const Index feature = std::ssize(bins.features);
  const bool categorical = is_categorical(parameters.binning, feature);
  const auto& monotone = parameters.tree.monotone;
  bins.features.push_back({std::ssize(bins.cuts), static_cast<std::int32_t>(cuts.size()),
                           monotone.empty() ? std::int8_t{0} : monotone[feature], categorical,
                           has_missing || categorical});
  bins.cuts.insert(bins.cuts.end(), cuts.begin(), cuts.end());
}

Bins quantile_bins(Backend& backend, LabelledBlocks blocks, const BoostingParameters& parameters) {
  constexpr double top = std::numeric_limits<float>::max();
  const BinningOptions& options = parameters.binning;
  const double scale = weight_scale(total_weight(backend.context, blocks));
  Bins bins;
  for_sorted_columns(backend, blocks, Rules::xgboost, scale, parameters.spill,
                     [&](const RankedGroups& groups, Index first) {
                       const std::vector<std::int64_t> missing = groups.missing_rows();
                       std::vector<Index> allowed(groups.size());
                       std::vector<Index> asked(groups.size());
                       for (Index j = 0; j < groups.size(); ++j) {
                         const bool spares_one = options.max_bins == 256 && missing[j] > 0;
                         allowed[j] = is_categorical(options, first + j)
                                          ? most_bins + 1
                                          : options.max_bins - (spares_one ? 1 : 0);
                         asked[j] = std::min(allowed[j], most_bins) + 1;
                       }
                       std::vector<Cuts> values = groups.distinct(asked);
                       thin_to_quantiles(groups, allowed, values);
                       for (Index j = 0; j < groups.size(); ++j) {
                         Cuts& cuts = values[j];
                         if (is_categorical(options, first + j)) {
                           require_categories(cuts, first + j);
                         } else if (!cuts.empty()) {
                           // Each bin's lowest value is the cut before it.
                           cuts.push_back(cuts.back() == top ? infinity : top);
                           cuts.erase(cuts.begin());
                         }
                         add_feature(bins, parameters, cuts, missing[j] > 0);
                       }
                     });
  return bins;
}

Bins given_bins(const BoostingParameters& parameters) {
  Bins bins;
  for (Cuts cuts : parameters.binning.cuts) {
    const Index feature = std::ssize(bins.features);
    if (is_categorical(parameters.binning, feature)) {
      require_categories(cuts, feature);
    } else {
      cuts.push_back(infinity);
    }
    add_feature(bins, parameters, cuts, true);
  }
  return bins;
}

/// NumPy's "averaged_inverted_cdf", or scikit-learn's weighted form of it, at the inner ends of
/// `bins` equal parts. Weights are scaled by `scale`, which is zero if there are none.
Cuts averaged_percentiles(const RankedGroups& groups, Index group, Index bins, double scale) {
  const auto total = static_cast<double>(groups.total(group));
  std::vector<double> targets;
  std::vector<RankedValue> lows;
  std::vector<RankedValue> highs;
  for (Index j = 1; j < bins; ++j) {
    const double target = targets.emplace_back(static_cast<double>(j) *
                                               (100 / static_cast<double>(bins)) / 100 * total);
    lows.push_back(
        groups.query(group, static_cast<std::int64_t>(scale > 0 ? std::ceil(target) : target)));
  }
  groups.select(lows);
  highs.reserve(lows.size());
  for (Index j = 0; j < bins - 1; ++j)
    highs.push_back(groups.query(
        group, (scale > 0 ? lows[j].through : static_cast<std::int64_t>(targets[j])) + 1));
  groups.select(highs);
  Cuts cuts;
  for (Index j = 0; j < bins - 1; ++j) {
    const double low = lows[j].value;
    const double high = highs[j].value;
    const bool passes = static_cast<double>(lows[j].through) - targets[j] >
                        scale * std::numeric_limits<double>::epsilon();
    cuts.push_back(scale > 0 ? (passes ? low : (low + high) / 2)
                             : between(low, high, targets[j] == std::floor(targets[j]) ? 0.5 : 1));
  }
  const bool any_nan = std::erase_if(cuts, [](double cut) { return std::isnan(cut); }) > 0;
  std::ranges::sort(cuts);
  cuts.erase(std::ranges::unique(cuts).begin(), cuts.end());
  if (any_nan) cuts.push_back(std::numeric_limits<double>::quiet_NaN());
  return cuts;
}

/// NumPy's "midpoint" percentiles at the same places, of values without weights.
Cuts midpoint_percentiles(const RankedGroups& groups, Index group, Index bins) {
  const auto last = static_cast<double>(groups.total(group) - 1);
  std::vector<double> places;
  std::vector<RankedValue> lows;
  std::vector<RankedValue> highs;
  for (Index j = 1; j < bins; ++j) {
    const auto below = static_cast<std::int64_t>(places.emplace_back(
        static_cast<double>(j) * (100 / static_cast<double>(bins)) / 100 * last));
    lows.push_back(groups.query(group, below + 1));
    highs.push_back(groups.query(group, below + 2));
  }
  groups.select(lows);
  groups.select(highs);
  Cuts cuts(bins - 1);
  for (Index j = 0; j < bins - 1; ++j)
    cuts[j] = between(lows[j].value, highs[j].value, places[j] == std::floor(places[j]) ? 0 : 0.5);
  return cuts;
}

}  // namespace

Bins find_bins(Backend& backend, LabelledBlocks blocks, const BoostingParameters& parameters) {
  return parameters.rules == Rules::xgboost ? quantile_bins(backend, blocks, parameters)
                                            : given_bins(parameters);
}

std::vector<Cuts> percentile_cuts(Backend& backend, LabelledBlocks blocks, Index max_bins,
                                  Percentiles method) {
  constexpr double highest_cut = 1e300;
  const double scale = weight_scale(total_weight(backend.context, blocks));
  const bool weighted = has_weights(backend.context, blocks);
  std::vector<Cuts> all;
  for_sorted_columns(
      backend, blocks, Rules::scikit_learn, scale, {}, [&](const RankedGroups& groups, Index) {
        const std::vector<Cuts> values = groups.distinct(std::vector(groups.size(), max_bins + 1));
        for (Index j = 0; j < groups.size(); ++j) {
          Cuts& cuts = all.emplace_back();
          if (std::ssize(values[j]) > max_bins) {
            cuts = method == Percentiles::midpoint
                       ? midpoint_percentiles(groups, j, max_bins)
                       : averaged_percentiles(groups, j, max_bins, weighted ? scale : 0);
          } else {
            for (std::size_t k = 1; k < values[j].size(); ++k)
              cuts.push_back((values[j][k - 1] + values[j][k]) / 2);
          }
          for (double& cut : cuts) cut = at_most(cut, highest_cut);
        }
      });
  return all;
}

}  // namespace hasten::algorithms
