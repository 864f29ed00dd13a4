#include "algorithms/mixture/estimator.hpp"

#include <atomic>
#include <cmath>

#include "core/cholesky.hpp"
#include "core/lapack.hpp"
#include "core/linalg.hpp"

namespace hasten::algorithms {
namespace {

/// scikit-learn adds this to each sum of shares, which draws a mean towards zero and widens a
/// covariance. That is all that keeps a component with one row, or none, from being singular.
constexpr double padding = 10 * std::numeric_limits<double>::epsilon();
/// Shares below this part of a component's mean share are left out.
constexpr double negligible = 0x1p-50;

/// Adds factor × v vᵀ to the lower triangle of a square that begins at a row of `squares`.
void add_outer(Matrix& squares, Index first, Doubles v, double factor) {
  for (Index i = 0; i < std::ssize(v); ++i)
    add_scaled(squares.row(first + i), v.first(i + 1), factor * v[i]);
}

/// Scales the lower triangle of such a square, adds to its diagonal, and mirrors it.
void finish_square(Matrix& squares, Index first, double divisor, double diagonal) {
  for (Index i = 0; i < squares.columns(); ++i) {
    for (Index j = 0; j <= i; ++j) squares(first + j, i) = squares(first + i, j) /= divisor;
    squares(first + i, i) += diagonal;
  }
}

}  // namespace

MixtureEstimator::MixtureEstimator(Backend& backend, const DenseView& X, CovarianceType type,
                                   double regularization)
    : context_(backend.context),
      type_(type),
      regularization_(regularization),
      rows_(static_cast<double>(X.rows)) {
  if (type == CovarianceType::tied) whole_ = scatter(backend, Block{X}, DType::float64);
}

Mixture MixtureEstimator::estimate(const Pass& pass, Matrix means, Doubles weights) const {
  const Index count = means.rows();
  SumsPlan plan{type_, std::move(means), or_zeros(weights, count)};
  scale(plan.floors, negligible);
  // One repeat may be needed to find a mean, and another to sum about it.
  for (int repeats = 0;; ++repeats) {
    MixtureSums sums = pass(plan);
    if (repeats == 2 || is_precise(sums, plan))
      return model_from(std::move(sums), plan.origins, true);
    for (Index k = 0; k < count; ++k) {
      if (sums.shares[k] > 0) add_scaled(plan.origins.row(k), sums.gaps.row(k), 1 / sums.shares[k]);
      plan.floors[k] = negligible * sums.shares[k] / rows_;
    }
  }
}

Mixture MixtureEstimator::from_rows(const Matrix& rows) const {
  MixtureSums sums(type_, rows.rows(), rows.columns());
  std::ranges::fill(sums.shares, 1);
  return model_from(std::move(sums), rows, false);
}

bool MixtureEstimator::is_precise(const MixtureSums& sums, const SumsPlan& plan) const {
  constexpr double most_left_out = 1e-12;
  constexpr double most_cancelled = 1e3;
  const Index columns = sums.gaps.columns();
  for (Index k = 0; k < sums.gaps.rows(); ++k) {
    const double share = sums.shares[k];
    if (share < negligible * padding) continue;
    if (plan.floors[k] * rows_ > most_left_out * (share + padding)) return false;
    for (Index j = 0; j < columns && type_ != CovarianceType::tied; ++j) {
      const double square = sums.squares(type_ == CovarianceType::full ? k * columns + j : k, j);
      const double cancelled = sums.gaps(k, j) * (sums.gaps(k, j) / share);
      if (cancelled > most_cancelled * (square - cancelled + regularization_ * (share + padding)))
        return false;
    }
  }
  return true;
}

/// `covers` says that the shares of every row add up to one.
Mixture MixtureEstimator::model_from(MixtureSums sums, const Matrix& origins, bool covers) const {
  const Index count = origins.rows();
  const Index columns = origins.columns();
  Matrix& squares = sums.squares;
  Matrix centers = origins;  // The means, but for the padding.
  Mixture model{sums.shares, Matrix(count, columns), {}, {}};
  const Index cost = columns * (type_ == CovarianceType::full ? 4 * columns : 8);
  parallel_for(context_, chunks_by_cost(count, cost), [&](Range part, int) {
    for (Index k = part.first; k < part.end(); ++k) {
      const double share = sums.shares[k];
      const double weight = model.weights[k] += padding;
      const auto move = sums.gaps.row(k);
      const auto center = centers.row(k);
      scale(move, share > 0 ? 1 / share : 0);
      add_scaled(center, move);
      add_scaled(model.means.row(k), center, share / weight);
      const double drawn = padding / weight;
      if (type_ == CovarianceType::full) {
        add_outer(squares, k * columns, move, -share);
        add_outer(squares, k * columns, center, share * drawn * drawn);
        finish_square(squares, k * columns, weight, regularization_);
      } else if (type_ != CovarianceType::tied) {
        for (Index j = 0; j < columns; ++j) {
          const double own = std::max(squares(k, j) - share * move[j] * move[j], 0.0);
          squares(k, j) = (own + share * drawn * center[j] * center[j]) / weight + regularization_;
        }
      }
    }
  });
  if (type_ == CovarianceType::spherical) {
    model.covariances = Matrix(count, 1);
    for (Index k = 0; k < count; ++k)
      model.covariances(k, 0) = sum(squares.row(k)) / static_cast<double>(columns);
  } else {
    model.covariances = type_ == CovarianceType::tied
                            ? tied_covariance(sums.shares, centers, covers)
                            : std::move(squares);
  }
  if (!all_finite(model.covariances.values())) throw NonFiniteInput();
  return model;
}

/// (Xᵀ X - Σ weight × mean meanᵀ) / Σ weight, about the mean of X where that is the same.
Matrix MixtureEstimator::tied_covariance(Doubles shares, const Matrix& centers, bool covers) const {
  Matrix covariance = whole_.matrix;
  if (!covers) add_outer(covariance, 0, whole_.mean, rows_);
  double total = 0;
  for (Index k = 0; k < centers.rows(); ++k) {
    std::vector<double> gap(centers.row(k).begin(), centers.row(k).end());
    if (covers) add_scaled(gap, whole_.mean, -1);
    add_outer(covariance, 0, gap, -shares[k]);
    add_outer(covariance, 0, centers.row(k), shares[k] * padding / (shares[k] + padding));
    total += shares[k] + padding;
  }
  finish_square(covariance, 0, total, regularization_);
  return covariance;
}

bool MixtureEstimator::set_factors(Mixture& model) const {
  const Matrix& covariances = model.covariances;
  Matrix& factors = model.factors = Matrix(covariances.rows(), covariances.columns());
  if (type_ == CovarianceType::diagonal || type_ == CovarianceType::spherical) {
    std::ranges::transform(covariances.values(), factors.data(),
                           [](double variance) { return 1 / std::sqrt(variance); });
    return all_finite(factors.values());
  }
  const Index size = covariances.columns();
  const Lapack single_threaded;
  std::atomic<bool> exists = true;
  parallel_for(context_, chunks_by_cost(covariances.rows() / size, size * size * (size / 8 + 8)),
               [&](Range part, int) {
                 for (Index k = part.first; k < part.end(); ++k) {
                   const Matrix factor = precision_factor(
                       context_, Matrix(covariances.view().slice_rows(k * size, size)));
                   if (factor.rows() == 0) exists = false;
                   std::ranges::copy(factor.values(), &factors(k * size, 0));
                 }
               });
  return exists;
}

}  // namespace hasten::algorithms
