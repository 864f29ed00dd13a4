// Linear models, from blocks with targets. Weights are not negative, and not all zero. X is never
// changed, nor copied to centre it. NaN or infinity in X or the targets throws `NonFiniteInput`.
#pragma once

#include <functional>
#include <vector>

#include "hasten/blocks.hpp"
#include "hasten/context.hpp"
#include "hasten/matrix.hpp"
#include "hasten/quirks.hpp"

namespace hasten {

/// Why a solver stopped.
enum class Stop : std::uint8_t { converged, iteration_limit, evaluation_limit, stalled };

struct LinearFit {
  Matrix coefficients;  ///< A row for each target or score.
  std::vector<double> intercepts{};
  std::vector<Index> iterations{};  ///< Of an iterative solver: for each target, or one for all.
  Stop stop = Stop::converged;      ///< If any target did not converge, that one's.
};

/// The iterative ones take the steps of SciPy's `lsqr` and `cg`.
enum class LeastSquaresSolver : std::uint8_t { direct, lsqr, conjugate_gradient };

/// Minimises Σ weight (target - x·w - intercept)² + penalty |w|², with the least |w| if many do.
struct LeastSquaresParameters {
  Doubles penalties{};  ///< One for each target, or none.
  bool fits_intercept = true;
  bool positive = false;  ///< Then there is one solver, and of many minima it finds any.
  LeastSquaresSolver solver = LeastSquaresSolver::direct;
  /// The direct solver takes singular values up to this share of the largest for zero.
  double cutoff = 0;
  bool finds_singular_values = false;
  double tolerance = 1e-6;
  Index iteration_limit = 0;  ///< Zero means SciPy's.
};

struct LeastSquaresFit {
  LinearFit fit;
  std::vector<double> singular_values{};  ///< Of the centred, weighted X; falling.
  Index rank = 0;                         ///< The number of those above the cutoff.
  bool is_singular = false;               ///< Cholesky's method failed, and an SVD took its place.
};

LeastSquaresFit fit_least_squares(const Context& context, Blocks blocks,
                                  const LeastSquaresParameters& parameters);

/// Minimises half the weighted mean of the squared errors, plus l1 |w|₁ + l2 |w|² / 2, by
/// coordinate descent. It stops when the duality gap is at most `tolerance` times the targets' mean
/// square.
struct ElasticNetParameters {
  double l1 = 1;
  double l2 = 0;
  bool fits_intercept = true;
  bool positive = false;
  double tolerance = 1e-4;
  Index iteration_limit = 1000;
  /// With one for each target, coordinates come in the random order that scikit-learn draws.
  std::span<const std::uint32_t> seeds{};
  DenseView start{};         ///< Like the coefficients, in host memory; or empty.
  DenseView gram{};          ///< Of the centred, weighted X, in host memory; or empty.
  bool screens = true;       ///< Whether to drop coefficients that the gap proves to be zero.
  bool checks_start = true;  ///< Whether a start whose gap is small enough is kept, with no sweep.
  detail::Quirks quirks{};
};

struct ElasticNetFit {
  LinearFit fit;
  std::vector<double> gaps{};  ///< For each target.
  std::vector<double> allowed_gaps{};
};

/// With `is_transposed`, one block has all rows, and its X is a sparse transpose: a CSC matrix.
ElasticNetFit fit_elastic_net(const Context& context, Blocks blocks,
                              const ElasticNetParameters& parameters, bool is_transposed = false);

/// The first takes the steps of SciPy's L-BFGS-B, and allows no `l1`. The others are Newton's
/// method, and differ in what must fall to the tolerance.
enum class LogisticSolver : std::uint8_t {
  lbfgs,
  largest_gradient,
  relative_gradient,  ///< Its norm over that at zero; with `l1`, the sum of its magnitudes.
  relative_step,      ///< The largest change of a coefficient over the largest coefficient.
};

/// Minimises Σ weight × log loss + l1 |w|₁ + l2 |w|² / 2, divided by the total weight. The targets
/// are one column of class numbers, from zero. Two classes have one score, the second's.
struct LogisticParameters {
  Index classes = 2;
  double l1 = 0;
  double l2 = 1;
  bool fits_intercept = true;
  /// If positive, the intercept over this is penalised like a coefficient.
  double intercept_scaling = 0;
  LogisticSolver solver = LogisticSolver::lbfgs;
  double tolerance = 1e-4;
  Index iteration_limit = 100;
  DenseView start{};  ///< The coefficients, each row followed by its intercept; or empty.
  /// Sees each iterate of L-BFGS, laid out like `start`.
  std::function<void(const Matrix&)> on_iteration{};
};

LinearFit fit_logistic(const Context& context, Blocks blocks, const LogisticParameters& parameters);

}  // namespace hasten
