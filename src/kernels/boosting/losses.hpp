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
template <class Real>
struct BasicLossConstants {
  Loss loss = Loss::squared;
  Real parameter = 0.0;  ///< Huber's slope, Tweedie's power, or the factor of a damped hessian.
  Real positive_weight = 1.0;
  Real least_hessian = 0.0;
  /// The slopes of the absolute and quantile losses, where the score is below, at or above the
  /// label.
  Real below = 0.0;
  Real level = 0.0;
  Real above = 0.0;
};

using LossConstants = BasicLossConstants<double>;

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
template <Loss Kind, class T, class Real>
HASTEN_SHARED Derivatives<T> derivatives(const BasicLossConstants<Real>& constants, T score,
                                         T label) {
  const auto parameter = static_cast<T>(constants.parameter);
  const auto least = static_cast<T>(constants.least_hessian);
  if constexpr (Kind == Loss::squared) {
    return {score - label, 1};
  } else if constexpr (Kind == Loss::squared_log) {
    const Real kept = at_least<Real>(score, -1 + 1e-6);
    const Real gap = log_one_plus(kept) - log_one_plus<Real>(label);
    return {T(gap / (kept + 1)), T(at_least((1 - gap) / ((kept + 1) * (kept + 1)), 1e-6))};
  } else if constexpr (Kind == Loss::quantile) {
    const T not_above = score < label ? T(constants.below) : T(constants.level);
    return {score > label ? T(constants.above) : not_above, 1};
  } else if constexpr (Kind == Loss::pseudo_huber) {
    const Real ratio = (Real(score) - label) / parameter;
    const Real damping = 1 / root_of(1 + ratio * ratio);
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

/// For any link but softmax, which takes all of a row's scores.
template <class Real>
HASTEN_SHARED Real linked(Link link, Real score) {
  if (link == Link::sigmoid) return 1 / (1 + exponential(-score));
  if (link == Link::step) return score > 0 ? 1 : 0;
  return link == Link::exponential ? exponential(score) : score;
}

constexpr bool is_over_classes(MetricKind kind) {
  return kind == MetricKind::mlogloss || kind == MetricKind::merror ||
         kind == MetricKind::half_multinomial;
}

constexpr bool is_over_queries(MetricKind kind) {
  return kind == MetricKind::ndcg || kind == MetricKind::map || kind == MetricKind::pre;
}

constexpr bool is_over_intervals(MetricKind kind) {
  return kind == MetricKind::aft_nloglik || kind == MetricKind::interval_regression_accuracy;
}

/// One row's term of a metric that takes one prediction per row. The root of `rmse` and `rmsle`
/// and the constant of `poisson_nloglik` are left to the caller.
template <MetricKind Kind, class Real>
HASTEN_SHARED Real metric_term(Real parameter, Real found, std::type_identity_t<Real> label) {
  using enum MetricKind;
  constexpr Real tiny = 1e-16;
  const Real gap = found - label;
  if constexpr (Kind == rmse) {
    return gap * gap;
  } else if constexpr (Kind == half_squared) {
    return 0.5 * gap * gap;
  } else if constexpr (Kind == rmsle) {
    const Real log_gap = log_one_plus(found) - log_one_plus(label);
    return log_gap * log_gap;
  } else if constexpr (Kind == mae) {
    return absolute(gap);
  } else if constexpr (Kind == mape) {
    return absolute(gap / label);
  } else if constexpr (Kind == mphe) {
    return gap * gap / (root_of(1 + gap * gap / (parameter * parameter)) + 1);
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
    const Real ratio = (label + 1e-6) / (found + 1e-6);
    return 2 * (ratio - 1 - logarithm(ratio));
  } else if constexpr (Kind == tweedie_nloglik) {
    const Real score = logarithm(found);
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

/// The term of a metric over all classes. probability(k) is that of class k.
template <class Real, class Probability>
HASTEN_SHARED Real class_term(MetricKind kind, Index classes, Index label,
                              const Probability& probability) {
  if (kind == MetricKind::mlogloss) return -logarithm(at_least<Real>(probability(label), 1e-16));
  if (kind != MetricKind::merror) return -logarithm(at_least<Real>(probability(label), 1e-307));
  Index best = 0;
  for (Index k = 1; k < classes; ++k) best = probability(k) > probability(best) ? k : best;
  return best == label ? 0 : 1;
}

/// The `parameter` of `metric_term` for an output.
inline double term_parameter(const Metric& metric, const Objective& objective, Index output) {
  if (metric.kind == MetricKind::quantile) return objective.quantiles[output];
  return metric.kind == MetricKind::mphe ? objective.huber_slope : metric.parameter;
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
