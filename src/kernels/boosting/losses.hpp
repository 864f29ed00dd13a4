// The losses and metrics that take one row at a time.
#pragma once

#include "hasten/objective.hpp"
#include "kernels/elementary.hpp"

namespace hasten {

template <class T>
struct Derivatives {
  T gradient;
  T hessian;
};

/// Gradients are stored as float32 under either library's rules.
using GradientPair = Derivatives<float>;

/// An objective's settings for one output, in the form that the formulas want.
struct LossConstants {
  Loss loss = Loss::squared;
  double parameter = 0;  ///< Huber's slope, Tweedie's power, or the factor of a damped hessian.
  double positive_weight = 1;
  double least_hessian = 0;
  /// The slopes of the absolute and quantile losses, where the score is below, at or above the
  /// label.
  double below = 0;
  double level = 0;
  double above = 0;
};

inline LossConstants loss_constants(const Objective& objective, Rules rules, Index output) {
  const bool xgboost = rules == Rules::xgboost;
  LossConstants constants{objective.loss, 0, objective.positive_weight, xgboost ? 1e-16 : 0};
  if (objective.loss == Loss::pseudo_huber) constants.parameter = objective.huber_slope;
  if (objective.loss == Loss::tweedie) constants.parameter = objective.tweedie_power;
  if (objective.loss == Loss::poisson) constants.parameter = exponential(objective.poisson_damping);
  if (objective.loss == Loss::softmax) constants.parameter = xgboost ? 2 : 1;
  const bool quantile = objective.loss == Loss::quantile;
  constants.below = quantile ? -objective.quantiles[output] : -1;
  constants.above = quantile ? 1 - objective.quantiles[output] : 1;
  constants.level = !xgboost ? constants.below : quantile ? constants.above : 0;
  return constants;
}

/// For softmax, `score` is the class's probability, and `label` says whether it is the row's.
template <Loss Kind, class T>
HASTEN_SHARED Derivatives<T> derivatives(const LossConstants& constants, T score, T label) {
  const auto parameter = static_cast<T>(constants.parameter);
  const auto least = static_cast<T>(constants.least_hessian);
  if constexpr (Kind == Loss::squared) {
    return {score - label, 1};
  } else if constexpr (Kind == Loss::squared_log) {
    const double kept = at_least<double>(score, -1 + 1e-6);
    const double gap = log_one_plus(kept) - log_one_plus(label);
    return {T(gap / (kept + 1)), T(at_least((1 - gap) / ((kept + 1) * (kept + 1)), 1e-6))};
  } else if constexpr (Kind == Loss::quantile) {
    const T not_above = score < label ? T(constants.below) : T(constants.level);
    return {score > label ? T(constants.above) : not_above, 1};
  } else if constexpr (Kind == Loss::pseudo_huber) {
    const double ratio = (double{score} - label) / parameter;
    const double damping = 1 / __builtin_sqrt(1 + ratio * ratio);
    return {T(ratio * parameter * damping), T(damping * damping * damping)};
  } else if constexpr (Kind == Loss::logistic) {
    // Neither the probability nor its complement comes from a subtraction.
    const T odds = exponential(-score);
    const T probability = 1 / (1 + odds);
    return {((1 - label) - label * odds) * probability,
            at_least(odds * probability * probability, least)};
  } else if constexpr (Kind == Loss::hinge) {
    const T side = 2 * label - 1;
    return {score * side < 1 ? -side : 0, score * side < 1 ? 1 : least};
  } else if constexpr (Kind == Loss::softmax) {
    return {score - label, at_least(parameter * score * (1 - score), least)};
  } else if constexpr (Kind == Loss::poisson) {
    const T mean = exponential(score);
    return {mean - label, mean * parameter};
  } else if constexpr (Kind == Loss::gamma) {
    const T ratio = label * exponential(-score);
    return {1 - ratio, ratio};
  } else {
    static_assert(Kind == Loss::tweedie);
    const T first = label * exponential((1 - parameter) * score);
    const T second = exponential((2 - parameter) * score);
    return {second - first, (2 - parameter) * second - (1 - parameter) * first};
  }
}

/// Calls function<Kind>() for a loss that takes one score per row.
template <class Function>
HASTEN_SHARED void with_loss(Loss loss, const Function& function) {
  switch (loss) {
    case Loss::squared:
      return function.template operator()<Loss::squared>();
    case Loss::squared_log:
      return function.template operator()<Loss::squared_log>();
    case Loss::absolute:
    case Loss::quantile:
      return function.template operator()<Loss::quantile>();
    case Loss::pseudo_huber:
      return function.template operator()<Loss::pseudo_huber>();
    case Loss::logistic:
      return function.template operator()<Loss::logistic>();
    case Loss::hinge:
      return function.template operator()<Loss::hinge>();
    case Loss::poisson:
      return function.template operator()<Loss::poisson>();
    case Loss::gamma:
      return function.template operator()<Loss::gamma>();
    case Loss::tweedie:
      return function.template operator()<Loss::tweedie>();
    default:
      return;
  }
}

constexpr bool is_over_classes(MetricKind kind) {
  return kind == MetricKind::mlogloss || kind == MetricKind::merror ||
         kind == MetricKind::half_multinomial;
}

constexpr bool is_over_queries(MetricKind kind) {
  return kind == MetricKind::ndcg || kind == MetricKind::map || kind == MetricKind::pre;
}

/// One row's term of a metric that takes one prediction per row. The root of `rmse` and `rmsle`
/// and the constant of `poisson_nloglik` are left to the caller.
template <MetricKind Kind>
HASTEN_SHARED double metric_term(double parameter, double found, double label) {
  using enum MetricKind;
  constexpr double tiny = 1e-16;
  const double gap = found - label;
  if constexpr (Kind == rmse) {
    return gap * gap;
  } else if constexpr (Kind == half_squared) {
    return 0.5 * gap * gap;
  } else if constexpr (Kind == rmsle) {
    const double log_gap = log_one_plus(found) - log_one_plus(label);
    return log_gap * log_gap;
  } else if constexpr (Kind == mae) {
    return absolute(gap);
  } else if constexpr (Kind == mape) {
    return absolute(gap / label);
  } else if constexpr (Kind == mphe) {
    return gap * gap / (__builtin_sqrt(1 + gap * gap / (parameter * parameter)) + 1);
  } else if constexpr (Kind == quantile) {
    return gap * (gap > 0 ? 1 - parameter : -parameter);
  } else if constexpr (Kind == logloss) {
    return -label * logarithm(at_least(found, tiny)) -
           (1 - label) * logarithm(at_least(1 - found, tiny));
  } else if constexpr (Kind == error) {
    return found > parameter ? 1 - label : label;
  } else if constexpr (Kind == poisson_nloglik) {
    return at_least(found, tiny) - label * logarithm(at_least(found, tiny));
  } else if constexpr (Kind == gamma_nloglik) {
    return label / at_least(found, 1e-6) + logarithm(at_least(found, 1e-6));
  } else if constexpr (Kind == gamma_deviance) {
    const double ratio = (label + 1e-6) / (found + 1e-6);
    return 2 * (ratio - 1 - logarithm(ratio));
  } else if constexpr (Kind == tweedie_nloglik) {
    const double score = logarithm(found);
    return exponential((2 - parameter) * score) / (2 - parameter) -
           label * exponential((1 - parameter) * score) / (1 - parameter);
  } else if constexpr (Kind == half_binomial) {
    return at_least(found, 0.0) - label * found + log_one_plus(exponential(-absolute(found)));
  } else if constexpr (Kind == half_poisson) {
    return exponential(found) - label * found;
  } else {
    static_assert(Kind == half_gamma);
    return found + label * exponential(-found);
  }
}

/// Calls function<Kind>() for a metric that has a `metric_term`.
template <class Function>
HASTEN_SHARED void with_metric(MetricKind kind, const Function& function) {
  using enum MetricKind;
  [&]<MetricKind... Kinds>() __attribute__((always_inline)) {
    ((kind == Kinds ? function.template operator()<Kinds>() : void()), ...);
  }.template operator()<rmse, half_squared, rmsle, mae, mape, mphe, quantile, logloss, error,
                        poisson_nloglik, gamma_nloglik, gamma_deviance, tweedie_nloglik,
                        half_binomial, half_poisson, half_gamma>();
}

}  // namespace hasten
