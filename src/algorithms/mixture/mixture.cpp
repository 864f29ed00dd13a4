#include "algorithms/mixture/mixture.hpp"

#include <cmath>

#include "algorithms/kmeans/kmeans.hpp"
#include "algorithms/kmeans/seeding.hpp"
#include "algorithms/mixture/estimator.hpp"
#include "algorithms/mixture/gaussians.hpp"
#include "algorithms/statistics/moments.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"

namespace hasten::algorithms {
namespace {

using Kind = MixtureEvent::Kind;

class MixtureFit {
 public:
  MixtureFit(Backend& backend, const DenseView& X, const MixtureParameters& parameters,
             RandomState& random)
      : backend_(backend),
        X_(X),
        parameters_(parameters),
        type_(parameters.start.type),
        random_(random),
        mean_(means_of(finite_moments(backend, Block{X}))),
        estimator_(backend, X, type_, parameters.regularization) {}

  std::optional<MixtureResult> run(Index number) {
    const Phase phase(backend_.context, "mixture", parameters_.max_iterations);
    tell(Kind::began, number);
    MixtureResult result;
    if (!start(result.model)) return {};
    double bound = parameters_.earlier_bound;
    while (std::ssize(result.lower_bounds) < parameters_.max_iterations && !result.converged) {
      const double before = std::exchange(bound, iterate(result.model));
      if (!estimator_.set_factors(result.model)) return {};
      result.lower_bounds.push_back(bound);
      result.converged = std::abs(bound - before) < parameters_.tolerance;
      tell(Kind::iterated, std::ssize(result.lower_bounds), bound - before);
      phase.reached(std::ssize(result.lower_bounds));
    }
    if (parameters_.max_iterations > 0)
      tell(result.converged ? Kind::converged : Kind::stopped, number, bound);
    return result;
  }

 private:
  void tell(Kind kind, Index number, double value = 0) const {
    if (parameters_.observer) parameters_.observer({kind, number, value});
  }

  /// One E and M step, but for the new factors. Returns the mean log density before it.
  double iterate(Mixture& model) const {
    model.covariances = {};
    const PreparedGaussians gaussians(
        {type_, model.weights, model.means.view(), model.factors.view()});
    double log_density = 0;
    const auto pass = [&](const SumsPlan& plan) {
      MixtureSums sums = backend_.mixtures->sums(X_, gaussians.get(), plan);
      log_density = sums.log_density;
      if (!std::isfinite(log_density)) throw NonFiniteInput();
      return sums;
    };
    model = estimator_.estimate(pass, model.means, model.weights);
    const double total = sum(model.weights);
    for (double& weight : model.weights) weight /= total;
    return log_density / static_cast<double>(X_.rows);
  }

  /// Returns whether the model has factors.
  bool start(Mixture& model) {
    const MixtureView& given = parameters_.start;
    if (given.weights.empty() || given.means.rows == 0 || given.factors.rows == 0) {
      model = drawn_model();
      for (double& weight : model.weights) weight /= static_cast<double>(X_.rows);
    }
    if (!given.weights.empty()) model.weights.assign(given.weights.begin(), given.weights.end());
    if (given.means.rows > 0) model.means = Matrix(given.means);
    if (given.factors.rows == 0) return estimator_.set_factors(model);
    model.covariances = {};
    model.factors = Matrix(given.factors);
    return true;
  }

  Mixture drawn_model() {
    const Index count = parameters_.components;
    if (parameters_.init == MixtureInit::kmeans) return from_kmeans();
    if (parameters_.init == MixtureInit::random) return from_random_shares();
    return estimator_.from_rows(
        parameters_.init == MixtureInit::plus_plus
            ? draw_seeds(backend_, Block{X_}, KMeansInit::plus_plus, count, random_)
            : read_rows(backend_, X_, draw_distinct(X_.rows, count, random_)));
  }

  Mixture from_kmeans() {
    const Buffer<std::int32_t> labels(X_.rows);
    KMeansResult found =
        fit_kmeans(backend_, Block{X_},
                   {.clusters = parameters_.components, .pick_farthest = parameters_.pick_farthest},
                   random_, labels.span());
    tell(Kind::clustered, found.used_clusters);
    const auto pass = [&](const SumsPlan& plan) {
      return backend_.mixtures->sums(X_, GivenShares{labels.span()}, plan);
    };
    return estimator_.estimate(pass, std::move(found.centers), {});
  }

  Mixture from_random_shares() {
    const Index count = parameters_.components;
    const Chunks chunks = workspace_chunks(backend_, X_.rows, 8 * count);
    Matrix shares(chunks.step, count);
    const auto pass = [&, first = random_](const SumsPlan& plan) {
      random_ = first;
      MixtureSums total(type_, count, X_.columns);
      for (Index c = 0; c < chunks.count(); ++c) {
        const Range rows = chunks[c];
        for (Index i = 0; i < rows.count; ++i) {
          for (double& share : shares.row(i)) share = random_.uniform();
          scale(shares.row(i), 1 / sum(shares.row(i)));
        }
        const MixtureSums part =
            backend_.mixtures->sums(X_.slice_rows(rows.first, rows.count),
                                    GivenShares{{}, shares.view().slice_rows(0, rows.count)}, plan);
        add_scaled(total.shares, part.shares);
        add_scaled(total.gaps.values(), part.gaps.values());
        add_scaled(total.squares.values(), part.squares.values());
      }
      return total;
    };
    Matrix means(count, X_.columns);
    for (Index k = 0; k < count; ++k) means.set_row(k, mean_);
    return estimator_.estimate(pass, std::move(means), {});
  }

  Backend& backend_;
  DenseView X_;
  const MixtureParameters& parameters_;
  CovarianceType type_;
  RandomState& random_;
  std::vector<double> mean_;
  MixtureEstimator estimator_;
};

}  // namespace

std::optional<MixtureResult> fit_mixture(Backend& backend, const DenseView& X,
                                         const MixtureParameters& parameters, RandomState& random) {
  MixtureFit fit(backend, X, parameters, random);
  std::optional<MixtureResult> best;
  for (Index run = 0; run < parameters.runs; ++run) {
    std::optional<MixtureResult> result = fit.run(run);
    if (!result) return {};
    // Without iterations there is no bound, and the last run stands.
    if (!best || result->lower_bounds.empty() ||
        result->lower_bounds.back() > best->lower_bounds.back())
      best = std::move(result);
  }
  return best;
}

}  // namespace hasten::algorithms
