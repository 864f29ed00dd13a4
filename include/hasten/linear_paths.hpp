// Linear models for many penalties, and the choice among those. One block in memory has all rows.
// The rules of linear.hpp hold here too.
#pragma once

#include "hasten/linear.hpp"

namespace hasten {

/// Numbers of rows, in any order. A row counts as often as it is listed. Both sets have weight.
struct Fold {
  std::span<const Index> train;
  std::span<const Index> test;
};

/// As `ElasticNetParameters`, with l1 = strength × share and l2 = strength × (1 - share). Each fit
/// starts from the one before. With several targets, the L1 penalty is on the length of each
/// column's coefficients.
struct ElasticNetPathParameters {
  Doubles strengths{};
  /// Then they are shares of the least strength at which all coefficients are zero.
  bool are_relative = false;
  Doubles l1_shares{};  ///< A path for each.
  bool fits_intercept = true;
  bool positive = false;
  double tolerance = 1e-4;
  Index iteration_limit = 1000;
  bool screens = true;  ///< Whether to drop coefficients that the gap proves to be zero.
  /// One for each fit, in the order of the results; or none, to take the coordinates in turn.
  std::span<const std::uint32_t> seeds{};
  bool checks_start = true;  ///< As in `ElasticNetParameters`.
  detail::Quirks quirks{};
};

/// What the caller knows already, in host memory. Each may be empty.
struct PathHints {
  DenseView start{};         ///< A row for each target.
  DenseView gram{};          ///< Of the centred, weighted X.
  DenseView correlations{};  ///< Its products with the targets, a row for each.
};

struct ElasticNetPath {
  Matrix strengths;  ///< A row for each share.
  /// Of each share, then each strength. A row of coefficients has one target's after another's.
  ElasticNetFit fits;
};

/// `is_transposed` is as for `fit_elastic_net`.
ElasticNetPath fit_elastic_net_path(const Context& context, const Block& block,
                                    const ElasticNetPathParameters& parameters,
                                    const PathHints& hints = {}, bool is_transposed = false);

struct ElasticNetChoice {
  Matrix strengths;
  /// The held-out rows' mean squared errors, with a row for each share, then each fold.
  Matrix errors{};
  Index best = 0;  ///< The place in `strengths` of the first least mean over the folds.
  /// The coefficients and the intercept are of all rows, for the best. The gaps and iterations are
  /// for each of the errors, and lastly for that fit.
  ElasticNetFit fits{};
};

/// For one target.
ElasticNetChoice choose_elastic_net(const Context& context, const Block& block,
                                    std::span<const Fold> folds,
                                    const ElasticNetPathParameters& parameters,
                                    bool is_transposed = false);

/// Ridge regression as in `LeastSquaresParameters`, with each row left out in turn.
struct LeaveOneOutParameters {
  Doubles penalties{};  ///< The candidates, all positive.
  bool fits_intercept = true;
  bool per_target = false;  ///< Each target chooses for itself.
  /// Sees each candidate's residuals, times the roots of the weights, with a row for each target.
  /// It gives a score for each that chooses; or none, for minus the mean square.
  std::function<std::vector<double>(Index candidate, const DenseView& residuals)> judge{};
};

struct RidgeChoice {
  LinearFit fit;
  /// For each that chooses, the first candidate of the highest score, and that score.
  std::vector<Index> best{};
  std::vector<double> scores{};
};

RidgeChoice choose_ridge(const Context& context, const Block& block,
                         const LeaveOneOutParameters& parameters);

/// R² of the held-out rows, as a mean over the targets, with a row for each fold and a column for
/// each penalty. It comes from Gram matrices alone, and is NaN where those are too ill-conditioned
/// to tell, or a target is constant.
Matrix score_ridge_folds(const Context& context, const Block& block, std::span<const Fold> folds,
                         Doubles penalties, bool fits_intercept);

enum class HeldOutScore : std::uint8_t { none, accuracy, minus_log_loss };

/// The penalties are as for the elastic net's paths, but on the sum of the losses.
struct LogisticPathParameters {
  LogisticParameters fit{};  ///< Its penalties, tolerance, start and observer are not used.
  Doubles strengths{};
  Doubles l1_shares{};
  Doubles tolerances{};  ///< One for each fold.
  HeldOutScore score = HeldOutScore::accuracy;
  Doubles score_weights{};  ///< Of the rows where they are held out.
};

/// Everything is of each fold, then each share, then each strength.
struct LogisticPaths {
  Matrix parameters;  ///< Each row is laid out like `LogisticParameters::start`.
  std::vector<Index> iterations{};
  std::vector<Stop> stops{};
  std::vector<double> scores{};
};

LogisticPaths fit_logistic_paths(const Context& context, const Block& block,
                                 std::span<const Fold> folds,
                                 const LogisticPathParameters& parameters);

}  // namespace hasten
