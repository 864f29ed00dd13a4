#include "algorithms/boosting/quantiles.hpp"

#include <cmath>
#include <limits>

#include "collective/collective.hpp"
#include "core/constants.hpp"
#include "kernels/keys.hpp"

namespace hasten::algorithms {

bool has_weights(const Context& context, LabelledBlocks blocks) {
  return on_any_rank(context, is_weighted(blocks));
}

double total_weight(const Context& context, LabelledBlocks blocks) {
  if (!has_weights(context, blocks))
    return sum_over_ranks(context, static_cast<double>(local_rows(blocks)));
  OrderFreeSum sum;
  for (const LabelledRows& block : blocks) sum.add(block.weights);
  return sum_over_ranks(context, sum);
}

double weight_scale(double total_weight) {
  return total_weight > 0 ? std::ldexp(1.0, std::min(60 - std::ilogb(total_weight), 1023)) : 1;
}

RankedGroups::RankedGroups(const Context& context, std::unique_ptr<SortedGroups> local, DType dtype)
    : context_(context),
      local_(std::move(local)),
      dtype_(dtype),
      own_totals_(local_->total_weights()),
      totals_(own_totals_) {
  sum_over_ranks(context, std::span(totals_));
}

std::vector<std::int64_t> RankedGroups::missing_rows() const {
  std::vector<std::int64_t> rows = local_->missing_rows();
  sum_over_ranks(context_, std::span(rows));
  return rows;
}

std::vector<std::vector<double>> RankedGroups::distinct(std::span<const Index> most) const {
  std::vector<std::vector<double>> values = local_->distinct(most);
  if (is_alone(context_)) return values;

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

/// For each query, a value that is not above its answer, and the negative of one that is not below:
/// the least and the greatest of the ranks' own answers, at the same share of their weights.
std::vector<double> RankedGroups::bracket(std::span<const RankedValue> queries) const {
  std::vector<RankedValue> own;
  for (const RankedValue& query : queries) {
    const __int128_t weight = own_totals_[query.group];
    if (weight == 0) continue;
    const auto share = (weight * query.through - 1) / totals_[query.group] + 1;
    own.push_back({.group = query.group, .through = static_cast<std::int64_t>(share)});
  }
  local_->select(own);
  std::vector<double> bounds(2 * queries.size(), infinity);
  for (std::size_t i = 0, found = 0; i < queries.size(); ++i) {
    if (own_totals_[queries[i].group] == 0) continue;
    bounds[2 * i] = own[found++].value;
    bounds[2 * i + 1] = -bounds[2 * i];
  }
  context_.communicator->allreduce(bounds, Reduction::minimum);
  return bounds;
}

/// All answers are found together, a bit at a time.
template <class T>
void RankedGroups::bisect(std::span<RankedValue> queries) const {
  using Bits = KeyOf<T>;
  struct Search {
    std::size_t query;
    Bits low;
    Bits high;
    [[nodiscard]] Bits middle() const { return low + (high - low) / 2; }
  };
  const std::vector<double> bounds = bracket(queries);
  std::vector<Search> open(queries.size());
  for (std::size_t i = 0; i < queries.size(); ++i)
    open[i] = {i, key_of(static_cast<T>(bounds[2 * i])),
               key_of(static_cast<T>(-bounds[2 * i + 1]))};
  while (!open.empty()) {
    std::vector<RankedValue> trials(open.size());
    for (std::size_t k = 0; k < open.size(); ++k)
      trials[k] = {queries[open[k].query].group, value_of_key(open[k].middle()) + 0.0};
    weigh(trials);
    std::size_t kept = 0;
    for (std::size_t k = 0; k < open.size(); ++k) {
      Search search = open[k];
      RankedValue& query = queries[search.query];
      const bool is_low = trials[k].through < query.through;
      if (search.low >= search.high || (!is_low && trials[k].below < query.through)) {
        query = trials[k];
        continue;
      }
      if (is_low)
        search.low = search.middle() + 1;
      else
        search.high = search.middle();
      open[kept++] = search;
    }
    open.resize(kept);
  }
}

void RankedGroups::select(std::span<RankedValue> queries) const {
  if (is_alone(context_)) return local_->select(queries);
  with_type(dtype_, [&]<class T>(T) { bisect<T>(queries); });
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
