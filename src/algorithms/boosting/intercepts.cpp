#include "algorithms/boosting/intercepts.hpp"

#include <limits>
#include <numeric>

#include "algorithms/boosting/quantiles.hpp"
#include "algorithms/boosting/row_sums.hpp"
#include "kernels/boosting/losses.hpp"

namespace hasten::algorithms {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();

std::vector<double> label_quantiles(Backend& backend, LabelledBlocks blocks,
                                    const BoostingParameters& parameters) {
  const Index targets = parameters.objective.targets;
  std::vector<LabelledRows> columns;
  for (const LabelledRows& block : blocks)
    columns.push_back({row_major(block.labels.data(), block.X.rows(), targets), {}, block.weights});
  const double scale = weight_scale(total_weight(backend.context, blocks));
  const RankedGroups labels(
      backend.context,
      backend.boosting->sort_columns(columns, {0, targets}, parameters.rules, scale, {}),
      score_type(parameters.rules));
  const bool weighted = has_weights(backend.context, blocks);
  if (targets > 1) return best_constants(labels, parameters, 0, weighted);
  std::vector<double> intercepts(parameters.objective.outputs);
  for (Index k = 0; k < std::ssize(intercepts); ++k)
    intercepts[k] = best_constants(labels, parameters, k, weighted)[0];
  return intercepts;
}

/// The logarithms of the classes' shares, less their mean.
std::vector<double> class_scores(const Context& context, LabelledBlocks blocks,
                                 const BoostingParameters& parameters) {
  const double scale = weight_scale(total_weight(context, blocks));
  std::vector<std::int64_t> weights(parameters.objective.outputs);
  for (const LabelledRows& block : blocks) {
    for (Index i = 0; i < std::ssize(block.labels); ++i)
      weights[static_cast<Index>(block.labels[i])] += fixed_weight(block.weights, i, scale);
  }
  sum_over_ranks(context, std::span(weights));
  const auto total = static_cast<double>(std::reduce(weights.begin(), weights.end()));
  std::vector<double> scores;
  for (const std::int64_t weight : weights) {
    const double share = static_cast<double>(weight) / total;
    scores.push_back(logarithm(parameters.rules == Rules::xgboost
                                   ? share + 1e-6
                                   : std::clamp(share, epsilon, 1 - epsilon)));
  }
  const double mean =
      std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
  for (double& score : scores) score -= mean;
  return scores;
}

/// One step of Newton's method from zero.
double newton_step(const Context& context, LabelledBlocks blocks, LabelColumn labels,
                   const BoostingParameters& parameters) {
  const LossConstants constants = loss_constants(parameters.objective, parameters.rules, 0);
  double step = 0;
  with_loss(constants.loss, [&]<Loss Kind>() {
    const auto sum = [&](double Derivatives<double>::* part) {
      return weighted_sum(context, blocks, labels, [&](double label) {
        return derivatives<Kind, double>(constants, 0, label).*part *
               (label == 1 ? constants.positive_weight : 1);
      });
    };
    const double gradient = sum(&Derivatives<double>::gradient);
    step = -gradient / std::max(sum(&Derivatives<double>::hessian), 1e-6);
  });
  return step;
}

/// The score whose prediction is the mean label.
double score_of_mean(const Context& context, LabelledBlocks blocks, LabelColumn labels,
                     const BoostingParameters& parameters) {
  const double sum = weighted_sum(context, blocks, labels, [](double label) { return label; });
  const double mean = sum / total_weight(context, blocks);
  const double least = parameters.rules == Rules::xgboost ? 1e-6 : 10 * epsilon;
  const Loss loss = parameters.objective.loss;
  if (loss == Loss::squared) return mean;
  if (loss == Loss::logistic) {
    const double share = std::clamp(mean, least, 1 - least);
    return logarithm(share / (1 - share));
  }
  return logarithm(mean > 0 && parameters.rules == Rules::xgboost ? mean : std::max(mean, least));
}

double intercept_of(const Context& context, LabelledBlocks blocks, LabelColumn labels,
                    const BoostingParameters& parameters) {
  switch (parameters.objective.loss) {
    case Loss::hinge:
      return newton_step(context, blocks, labels, parameters) > 0 ? 1 : 0;
    case Loss::squared_log:
    case Loss::pseudo_huber:
      return newton_step(context, blocks, labels, parameters);
    case Loss::squared:
    case Loss::logistic:
    case Loss::poisson:
    case Loss::gamma:
    case Loss::tweedie:
      return (parameters.objective.positive_weight == 1 ? score_of_mean : newton_step)(
          context, blocks, labels, parameters);
    case Loss::aft:
      return logarithm(0.5);  // XGBoost makes no estimate.
    default:
      return 0;
  }
}

}  // namespace

std::vector<double> estimate_intercepts(Backend& backend, const ScoredRows& rows,
                                        const BoostingParameters& parameters) {
  const Objective& objective = parameters.objective;
  if (refits_leaves(objective.loss)) return label_quantiles(backend, rows.blocks, parameters);
  if (objective.loss == Loss::softmax)
    return class_scores(backend.context, rows.blocks, parameters);
  if (objective.loss == Loss::cox) return {rows.risk_sets(backend).newton_step()};
  std::vector<double> intercepts(objective.outputs);
  for (Index k = 0; k < objective.targets; ++k)
    intercepts[k] = intercept_of(backend.context, rows.blocks, {k, objective.targets}, parameters);
  return intercepts;
}

}  // namespace hasten::algorithms
