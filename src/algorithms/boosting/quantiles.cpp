#include "algorithms/boosting/quantiles.hpp"

#include <cmath>
#include <limits>

#include "collective/collective.hpp"
#include "core/radix_sort.hpp"

namespace hasten::algorithms {

bool has_weights(const Context& context, LabelledBlocks blocks) {
  return sum_over_ranks(context, is_weighted(blocks) ? 1.0 : 0.0) > 0;
}

double total_weight(const Context& context, LabelledBlocks blocks) {
  if (!has_weights(context, blocks))
    return sum_over_ranks(context, static_cast<double>(rows_of(blocks)));
  OrderFreeSum sum;
  for (const LabelledRows& block : blocks) sum.add(block.weights);
  return sum_over_ranks(context, sum);
}

double weight_scale(double total_weight) {
  return total_weight > 0 ? std::ldexp(1.0, std::min(60 - std::ilogb(total_weight), 1023)) : 1;
}

RankedGroups::RankedGroups(const Context& context, std::unique_ptr<SortedGroups> local)
    : context_(context), local_(std::move(local)), totals_(local_->total_weights()) {
  sum_over_ranks(context, std::span(totals_));
}

std::vector<std::int64_t> RankedGroups::missing_rows() const {
  std::vector<std::int64_t> rows = local_->missing_rows();
  sum_over_ranks(context_, std::span(rows));
  return rows;
}

std::vector<std::vector<double>> RankedGroups::distinct(std::span<const Index> most) const {
  std::vector<std::vector<double>> values = local_->distinct(most);
  if (context_.communicator->size() == 1) return values;

  struct Member {
    Index group;
    double value;
  };
  std::vector<Member> members;
  for (Index group = 0; group < size(); ++group) {
    for (const double value : std::exchange(values[group], {})) members.push_back({group, value});
  }
  members = gather_from_ranks(context_, std::move(members));
  std::ranges::sort(members, {}, &Member::value);
  for (const auto [group, value] : members) {
    std::vector<double>& known = values[group];
    if (std::ssize(known) < most[group] && (known.empty() || known.back() != value))
      known.push_back(value);
  }
  return values;
}

void RankedGroups::weigh(std::span<RankedValue> queries) const {
  local_->weigh(queries);
  std::vector<std::int64_t> weights;
  for (const RankedValue& query : queries)
    weights.insert(weights.end(), {query.below, query.through});
  sum_over_ranks(context_, std::span(weights));
  for (std::size_t i = 0; i < queries.size(); ++i) {
    queries[i].below = weights[2 * i];
    queries[i].through = weights[2 * i + 1];
  }
}

void RankedGroups::select(std::span<RankedValue> queries) const {
  if (context_.communicator->size() == 1) return local_->select(queries);
  // All answers are found together, a bit at a time.
  constexpr double infinity = std::numeric_limits<double>::infinity();
  struct Search {
    std::uint64_t low = ordered_bits(-infinity);
    std::uint64_t high = ordered_bits(infinity);
    std::int64_t wanted = 0;
    [[nodiscard]] std::uint64_t middle() const { return low + (high - low) / 2; }
  };
  std::vector<Search> searches;
  for (const RankedValue& query : queries) searches.push_back({.wanted = query.through});
  for (int step = 0; step <= 64; ++step) {
    for (std::size_t i = 0; i < queries.size(); ++i)
      queries[i].value = from_ordered_bits(searches[i].middle()) + 0.0;
    weigh(queries);
    for (std::size_t i = 0; i < queries.size(); ++i) {
      Search& search = searches[i];
      if (queries[i].through >= search.wanted)
        search.high = search.middle();
      else
        search.low = search.middle() + 1;
    }
  }
}

std::vector<double> best_constants(const RankedGroups& groups, const BoostingParameters& parameters,
                                   Index output, bool weighted) {
  const bool median = parameters.objective.loss == Loss::absolute;
  const bool xgboost = parameters.rules == Rules::xgboost;
  // scikit-learn goes by way of a percentage.
  const double level = median ? 0.5 : 100 * parameters.objective.quantiles[output] / 100;
  std::vector<RankedValue> queries;
  std::vector<double> shares;
  for (Index group = 0; group < groups.size(); ++group) {
    if (groups.total(group) == 0) continue;
    const auto total = static_cast<double>(groups.total(group));
    // Without weights both interpolate.
    const double place = weighted  ? std::ceil(level * total)
                         : xgboost ? level * (total + 1)
                                   : level * (total - 1);
    const std::int64_t through = static_cast<std::int64_t>(place) + (weighted || xgboost ? 0 : 1);
    queries.insert(queries.end(), {groups.query(group, through), groups.query(group, through + 1)});
    shares.push_back(place - std::floor(place));
  }
  groups.select(queries);
  std::vector<double> constants(groups.size(), std::numeric_limits<double>::quiet_NaN());
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const double low = queries[2 * i].value;
    const double high = queries[2 * i + 1].value;
    constants[queries[2 * i].group] =
        median && shares[i] == 0.5 ? (low + high) / 2 : between(low, high, shares[i]);
  }
  return constants;
}

}  // namespace hasten::algorithms
