// What boosting minimises, and what it reports.
#pragma once

#include <vector>

#include "hasten/trees.hpp"

namespace hasten {

enum class Loss : std::uint8_t {
  squared,
  squared_log,
  absolute,
  pseudo_huber,
  quantile,
  logistic,
  hinge,
  softmax,
  poisson,
  gamma,
  tweedie,
  pairwise,
  ndcg,
  map,
  custom,  ///< The caller gives the gradients.
  cox,     ///< A label is the time of an event, or the negative of a time of censoring.
  aft,     ///< Accelerated failure time. A row has two labels: the bounds on its time.
};

/// How the logarithm of a time lies around its score, under `Loss::aft`.
enum class Noise : std::uint8_t { normal, logistic, extreme };

/// LambdaMART's choice and weighting of pairs.
struct RankingOptions {
  /// Each row draws `pairs` partners; otherwise each of the top `pairs` rows meets all below it.
  bool draws_pairs = false;
  Index pairs = 32;
  bool normalizes = true;           ///< Damps queries with many pairs.
  bool divides_by_distance = true;  ///< Damps pairs whose scores are far apart.
  bool exponential_gain = true;     ///< NDCG's gain is 2^label - 1, or else the label.
};

struct Objective {
  Loss loss = Loss::squared;
  Index outputs = 1;                ///< The classes of softmax, the quantiles, or the targets.
  std::vector<double> quantiles{};  ///< One per output.
  double huber_slope = 1;
  double tweedie_power = 1.5;
  double positive_weight = 1;  ///< Multiplies the weights of rows whose label is 1.
  double poisson_damping = 0;  ///< Poisson's hessian is exp(score + poisson_damping).
  RankingOptions ranking{};
  Index targets = 1;  ///< If there are several, a row has a label for each output.
  Noise noise = Noise::normal;
  double noise_scale = 1;

  [[nodiscard]] Index labels_per_row() const { return loss == Loss::aft ? 2 : targets; }
  /// Which of a row's labels an output is fitted to.
  [[nodiscard]] Index label_of(Index output) const { return targets > 1 ? output : 0; }

  [[nodiscard]] bool ranks() const {
    return loss == Loss::pairwise || loss == Loss::ndcg || loss == Loss::map;
  }
};

/// The first group has XGBoost's names and definitions; the second has scikit-learn's losses, which
/// take scores as they are.
enum class MetricKind : std::uint8_t {
  rmse,
  rmsle,
  mae,
  mape,
  mphe,
  quantile,
  logloss,
  error,
  poisson_nloglik,
  gamma_nloglik,
  gamma_deviance,
  tweedie_nloglik,
  mlogloss,
  merror,
  auc,
  aucpr,
  ndcg,
  map,
  pre,
  cox_nloglik,
  aft_nloglik,
  interval_regression_accuracy,

  half_squared,
  half_binomial,
  half_poisson,
  half_gamma,
  half_multinomial,
};

struct Metric {
  MetricKind kind = MetricKind::rmse;
  Link link = Link::identity;
  /// The threshold of `error`, the power of `tweedie_nloglik`, or how many rows of a query count.
  double parameter = 0;
  double without_relevant_rows = 1;  ///< What such a query scores.
};

}  // namespace hasten
