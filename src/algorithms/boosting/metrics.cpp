#include "algorithms/boosting/metrics.hpp"

#include <cmath>

#include "algorithms/blocks.hpp"
#include "algorithms/boosting/quantiles.hpp"
#include "algorithms/boosting/row_sums.hpp"
#include "core/radix_sort.hpp"
#include "kernels/keys.hpp"

namespace hasten::algorithms {
namespace {

struct Outcome {
  std::uint64_t order;  ///< Rises as the prediction falls.
  Outcomes weights;
};

Curve curve_through(std::vector<Outcome> outcomes, MetricKind kind) {
  const Buffer<Outcome> scratch(std::ssize(outcomes));
  radix_sort(std::span(outcomes), scratch.data(),
             [](const Outcome& outcome) { return outcome.order; });
  Curve curve;
  Outcomes sums;
  std::vector<double> pieces;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    sums.positive += outcomes[i].weights.positive;
    sums.negative += outcomes[i].weights.negative;
    if (i + 1 < outcomes.size() && outcomes[i + 1].order == outcomes[i].order) continue;
    pieces.push_back(piece_of_area<double>(kind, std::exchange(curve.totals, sums), sums));
  }
  OrderFreeSum area;
  area.add(pieces);
  curve.area = area.value();
  return curve;
}

std::vector<Outcome> outcomes_of(const ScoredRows& rows, const Objective& objective,
                                 const Matrix& predictions, Index output, double scale) {
  const LabelColumn labels{objective.label_of(output), objective.targets};
  std::vector<Outcome> outcomes;
  outcomes.reserve(local_rows(rows.blocks));
  for (const LabelledRows& block : rows.blocks) {
    for (Index i = 0; i < block.X.rows(); ++i) {
      const double share = positive_share(rounded(labels.of(block, i), rows.dtype), output,
                                          objective.outputs > objective.targets);
      const double weight = rounded(value_or(block.weights, i, 1), rows.dtype) * scale;
      const auto prediction = static_cast<float>(predictions(std::ssize(outcomes), output));
      outcomes.push_back({~key_of(prediction),
                          {static_cast<std::int64_t>(share * weight),
                           static_cast<std::int64_t>((1 - share) * weight)}});
    }
  }
  return outcomes;
}

/// With several classes, the mean of each one's area against the rest; for ROC, weighted by its
/// share. With several targets, the plain mean of their areas.
double area_under_curve(Backend& backend, const ScoredRows& rows, const Objective& objective,
                        const Metric& metric) {
  const Index outputs = objective.outputs;
  const Context& context = backend.context;
  const bool roc = metric.kind == MetricKind::auc;
  const double scale = weight_scale(rows.total_weight);
  Matrix predictions;
  double sum = 0;
  double total = 0;
  for (Index k = 0; k < outputs; ++k) {
    // The ranks' rows have to be sorted together, on the host.
    auto curve =
        context.communicator->size() == 1 ? rows.scores->curve(metric, k, scale) : std::nullopt;
    if (!curve && k == 0) {
      const Workspace space(backend, local_rows(rows.blocks), outputs, DType::float32);
      rows.scores->read(metric.link, space.view());
      predictions = space.read();
    }
    if (!curve)
      curve = curve_through(
          gather_from_ranks(context, outcomes_of(rows, objective, predictions, k, scale)),
          metric.kind);
    const auto positive = static_cast<double>(curve->totals.positive);
    const auto negative = static_cast<double>(curve->totals.negative);
    if (positive == 0 || negative == 0) return std::nan("");
    const double weight = roc && objective.targets == 1 ? positive : 1;
    sum += curve->area / positive / (roc ? negative : 1) * weight;
    total += weight;
  }
  return sum / total;
}

}  // namespace

double measure(Backend& backend, const ScoredRows& rows, const Objective& objective,
               const Metric& metric) {
  using enum MetricKind;
  const Context& context = backend.context;
  const MetricKind kind = metric.kind;
  if (kind == auc || kind == aucpr) return area_under_curve(backend, rows, objective, metric);
  if (kind == cox_nloglik) return rows.risk_sets(backend).mean_loss(*rows.scores, metric.link);
  const double sum = sum_over_ranks(context, rows.scores->sum_metric(metric));
  if (is_over_queries(kind)) return sum / rows.query_weight;
  const double terms_per_row = is_over_classes(kind) ? 1 : static_cast<double>(objective.outputs);
  double mean = sum / (rows.total_weight * terms_per_row);
  if (kind == poisson_nloglik) {
    if (!rows.log_factorials) {
      double all = 0;
      for (Index k = 0; k < objective.targets; ++k)
        all += weighted_sum(context, rows.blocks, {k, objective.targets},
                            [](double label) { return log_factorial(label); });
      rows.log_factorials = all / static_cast<double>(objective.targets);
    }
    mean += *rows.log_factorials / rows.total_weight;
  }
  return kind == rmse || kind == rmsle ? std::sqrt(mean) : mean;
}

}  // namespace hasten::algorithms
