#include "algorithms/boosting/metrics.hpp"

#include <cmath>
#include <numeric>

#include "algorithms/boosting/quantiles.hpp"
#include "algorithms/boosting/row_sums.hpp"
#include "core/radix_sort.hpp"
#include "kernels/boosting/ranking.hpp"

namespace hasten::algorithms {
namespace {

struct Outcome {
  std::uint64_t order;  ///< Rises as the prediction falls.
  std::int64_t positive;
  std::int64_t negative;
};

struct Counts {
  double positive = 0;
  double negative = 0;
};

/// The integral of precision over the positives from `from` to `to`, along the straight line
/// between them (Davis and Goadrich, 2006).
double precision_area(Counts from, Counts to) {
  const double gained = to.positive - from.positive;
  if (gained == 0) return 0;
  const double before = from.positive + from.negative;
  const double slope = (to.positive + to.negative - before) / gained;
  const double offset = from.positive - before / slope;
  return (gained + (before > 0 ? offset * log_one_plus(slope * gained / before) : 0)) / slope;
}

/// The area under the curve, and the weight of the positives.
std::pair<double, double> curve_area(std::vector<Outcome> outcomes, MetricKind kind) {
  const Buffer<Outcome> scratch(std::ssize(outcomes));
  radix_sort(std::span(outcomes), scratch.data(),
             [](const Outcome& outcome) { return outcome.order; });
  Outcome sums{};
  Counts last;
  double area = 0;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    sums.positive += outcomes[i].positive;
    sums.negative += outcomes[i].negative;
    if (i + 1 < outcomes.size() && outcomes[i + 1].order == outcomes[i].order) continue;
    const Counts now{static_cast<double>(sums.positive), static_cast<double>(sums.negative)};
    area += kind == MetricKind::auc
                ? (now.negative - last.negative) * (now.positive + last.positive) / 2
                : precision_area(last, now);
    last = now;
  }
  if (last.positive == 0 || last.negative == 0) return {std::nan(""), last.positive};
  return {area / last.positive / (kind == MetricKind::auc ? last.negative : 1), last.positive};
}

/// With several classes, the mean of each one's area against the rest; for ROC, weighted by its
/// share.
double area_under_curve(const Context& context, const ScoredRows& rows, Doubles predictions,
                        Index outputs, MetricKind kind) {
  const double scale = weight_scale(rows.total_weight);
  double sum = 0;
  double total = 0;
  for (Index k = 0; k < outputs; ++k) {
    std::vector<Outcome> outcomes;
    outcomes.reserve(rows_of(rows.blocks));
    for (const LabelledRows& block : rows.blocks) {
      for (Index i = 0; i < std::ssize(block.labels); ++i) {
        const double share = outputs == 1                                ? block.labels[i]
                             : block.labels[i] == static_cast<double>(k) ? 1
                                                                         : 0;
        const double weight = value_or(block.weights, i, 1) * scale;
        const auto prediction = static_cast<float>(predictions[std::ssize(outcomes) * outputs + k]);
        outcomes.push_back({~ordered_bits(prediction), static_cast<std::int64_t>(share * weight),
                            static_cast<std::int64_t>((1 - share) * weight)});
      }
    }
    const auto [area, positives] =
        curve_area(gather_from_ranks(context, std::move(outcomes)), kind);
    const double weight = kind == MetricKind::auc ? positives : 1;
    sum += area * weight;
    total += weight;
  }
  return sum / total;
}

/// `labels` are in the order of their scores, and are left in another.
double query_metric(std::span<double> labels, const Objective& objective, const Metric& metric) {
  const Index counted = metric.parameter > 0
                            ? std::min(std::ssize(labels), static_cast<Index>(metric.parameter))
                            : std::ssize(labels);
  if (metric.kind == MetricKind::ndcg) {
    const auto discounted_gain = [&] {
      double gain = 0;
      for (Index i = 0; i < counted; ++i)
        gain += relevance_gain(labels[i], objective.ranking.exponential_gain) * place_discount(i);
      return gain;
    };
    const double found = discounted_gain();
    std::ranges::sort(labels, std::greater());
    const double ideal = discounted_gain();
    return ideal > 0 ? found / ideal : metric.without_relevant_rows;
  }
  double hits = 0;
  double precisions = 0;
  for (Index i = 0; i < counted; ++i)
    precisions += (hits += labels[i]) * labels[i] / static_cast<double>(i + 1);
  if (metric.kind == MetricKind::pre) return hits / static_cast<double>(counted);
  const double relevant = std::reduce(labels.begin(), labels.end());
  return relevant > 0 ? precisions / std::min(relevant, static_cast<double>(counted))
                      : metric.without_relevant_rows;
}

double mean_over_queries(const Context& context, LabelledBlocks blocks, Doubles predictions,
                         const Objective& objective, const Metric& metric) {
  struct Query {
    Doubles labels;
    Doubles scores;
  };
  std::vector<Query> queries;
  std::vector<double> weights;
  for_each_query(blocks, [&](const LabelledRows& block, Range rows, Index first) {
    queries.push_back(
        {block.labels.subspan(rows.first, rows.count), predictions.subspan(first, rows.count)});
    weights.push_back(value_or(block.weights, rows.first, 1));
  });
  std::vector<double> terms = weights;
  const Index cost = 64 * std::ssize(predictions) / std::max<Index>(std::ssize(queries), 1);
  parallel_for(context, chunks_by_cost(std::ssize(queries), cost), [&](Range range, int) {
    std::vector<std::pair<double, Index>> order;
    std::vector<double> labels;
    for (Index q = range.first; q < range.end(); ++q) {
      order.clear();
      labels.clear();
      for (const double score : queries[q].scores) order.emplace_back(-score, std::ssize(order));
      std::ranges::sort(order);
      for (const auto& place : order) labels.push_back(queries[q].labels[place.second]);
      terms[q] *= query_metric(labels, objective, metric);
    }
  });
  const auto total = [&](Doubles values) {
    OrderFreeSum sum;
    sum.add(values);
    return sum_over_ranks(context, sum);
  };
  const double sum = total(terms);
  return sum / total(weights);
}

}  // namespace

double measure(const Context& context, const ScoredRows& rows, const Objective& objective,
               const Metric& metric) {
  using enum MetricKind;
  const MetricKind kind = metric.kind;
  if (kind == auc || kind == aucpr || is_over_queries(kind)) {
    const Buffer<double> predictions(rows_of(rows.blocks) * objective.outputs);
    rows.scores->read(metric.link, predictions.data());
    return is_over_queries(kind)
               ? mean_over_queries(context, rows.blocks, predictions.span(), objective, metric)
               : area_under_curve(context, rows, predictions.span(), objective.outputs, kind);
  }
  const double terms_per_row = is_over_classes(kind) ? 1 : static_cast<double>(objective.outputs);
  double mean = sum_over_ranks(context, rows.scores->sum_metric(metric)) /
                (rows.total_weight * terms_per_row);
  if (kind == poisson_nloglik)
    mean += weighted_sum(context, rows.blocks, [](double label) { return log_factorial(label); }) /
            rows.total_weight;
  return kind == rmse || kind == rmsle ? std::sqrt(mean) : mean;
}

}  // namespace hasten::algorithms
