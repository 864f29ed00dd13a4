// Principal components and truncated SVDs. NaN and infinity throw `NonFiniteInput`.
#pragma once

#include <vector>

#include "hasten/blocks.hpp"
#include "hasten/context.hpp"
#include "hasten/matrix.hpp"
#include "hasten/random.hpp"

namespace hasten {

/// scikit-learn's solvers, each with its accuracy, its random draws and its `noise_variance`.
enum class PcaSolver : std::uint8_t {
  full,        ///< As accurate as an SVD of the centred data. Dense input only.
  covariance,  ///< Eigenvectors of the covariance matrix.
  lanczos,     ///< The leading components, converged to rounding: "arpack".
  randomized,  ///< Halko, Martinsson and Tropp's approximation. For PCA, dense input only.
};

/// How many components to keep. The last two need the `full` or the `covariance` solver.
enum class PcaSize : std::uint8_t { count, variance_fraction, minka };

struct PcaParameters {
  PcaSolver solver = PcaSolver::full;
  PcaSize size = PcaSize::count;
  Index components = 0;
  double variance_fraction = 0;
  Index oversamples = 10;
  Index power_iterations = 4;
};

struct PcaModel {
  double rows = 0;
  std::vector<double> mean;
  Matrix components;  ///< One per row; the entry of largest magnitude is positive.
  std::vector<double> singular_values;
  std::vector<double> explained_variance;
  std::vector<double> explained_variance_ratio;
  double noise_variance = 0;
  /// Set by the randomized solver, whose scores for the training rows are not quite their
  /// projections on the components, but on the rows of this matrix.
  Matrix training_axes;
  std::vector<double> column_variance;  ///< Set by the incremental fit.
};

/// The rows have no weights. Every rank gives the same `random`.
PcaModel fit_pca(const Context& context, Blocks blocks, const PcaParameters& parameters,
                 RandomState& random);

/// Feeds X to `model` in batches, keeping `components` after each. A last batch of fewer than
/// `smallest_batch` rows joins the one before it. Start from an empty model; later calls read its
/// rows, mean, components, singular values and column variance.
PcaModel update_pca(const Context& context, const Table& X, PcaModel model, Index components,
                    Index batch_rows, Index smallest_batch = 0);

struct TruncatedSvd {
  Matrix components;  ///< One per row; the entry of largest magnitude is positive.
  std::vector<double> singular_values;
  std::vector<double> variances;  ///< Of the rows' coordinates along each component.
  double total_variance = 0;      ///< Of the columns of X.
};

/// The leading singular vectors of X as it is, uncentred and on one rank, by the `lanczos` or the
/// `randomized` solver. Both take sparse input here. Unless `coordinates` has no columns, it gets
/// X componentsᵀ.
TruncatedSvd fit_truncated_svd(const Context& context, const Table& X,
                               const PcaParameters& parameters, RandomState& random,
                               const MutableDenseView& coordinates);

}  // namespace hasten
