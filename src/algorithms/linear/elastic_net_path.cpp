#include "algorithms/linear/elastic_net_path.hpp"

#include "algorithms/linear/chosen_rows.hpp"
#include "algorithms/linear/folds.hpp"
#include "algorithms/linear/path_problem.hpp"
#include "core/linalg.hpp"
#include "core/sparse.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

Matrix strengths_for(const PathProblem& whole, const ElasticNetPathParameters& parameters) {
  constexpr double least_strength = 1e-15;
  const Matrix& at_zero = whole.correlations;
  const std::vector<double> zeros(at_zero.values().size());
  const double pull =
      duality_gap({0, 0, parameters.positive}, zeros, at_zero.values(), {}, at_zero.rows())
          .largest_pull;
  Matrix strengths(std::ssize(parameters.l1_shares), std::ssize(parameters.strengths));
  for (Index s = 0; s < strengths.rows(); ++s) {
    strengths.set_row(s, parameters.strengths);
    if (!parameters.are_relative) continue;
    const double largest = pull / (whole.weight * parameters.l1_shares[s]);
    scale(strengths.row(s), largest);
    if (largest <= least_strength) std::ranges::fill(strengths.row(s), least_strength);
  }
  return strengths;
}

/// Follows paths, and keeps how each of their fits ended.
class Paths {
 public:
  Paths(const ElasticNetPathParameters& parameters, Index fits)
      : parameters_(parameters), iterations_(fits), gaps_(fits), allowed_gaps_(fits) {}

  /// Its fits are those from `first` on. `models` has a row for each; the first holds the start.
  void follow(const PathProblem& problem, double l1_share, Doubles strengths, Index first,
              const MutableDenseView& models) {
    const PathStep step = problem.begin_path();
    Matrix w(models.slice_rows(0, 1));
    const bool is_large = problem.correlations.columns() > 256 && parameters_.iteration_limit > 20;
    for (Index a = 0; a < std::ssize(strengths); ++a) {
      const double strength = strengths[a] * problem.weight;
      Descent descent{{strength * l1_share, strength * (1 - l1_share), parameters_.positive},
                      parameters_.tolerance,
                      parameters_.tolerance * problem.target_squares,
                      parameters_.iteration_limit};
      if (!parameters_.seeds.empty()) descent.seed = parameters_.seeds[first + a];
      descent.hurries = descent.extrapolates = is_large;
      // A start that is only just close enough lags behind the path, and may be further than
      // scikit-learn's once the steps differ.
      descent.opening_share = is_large ? 0.1 : 1;
      if (a == 0) descent.target_squares = problem.target_squares;
      descent.screens = parameters_.screens;
      descent.checks_start = parameters_.checks_start;
      descent.ends_sooner = parameters_.quirks.ends_descent_sooner;
      const DescentResult found = step(w.values(), descent);
      if (std::isnan(found.gap)) throw NonFiniteInput();
      copy_on_host(w.view(), models.slice_rows(a, 1));
      iterations_[first + a] = found.sweeps;
      gaps_[first + a] = found.gap / problem.weight;
      allowed_gaps_[first + a] = descent.allowed_gap / problem.weight;
    }
  }

  ElasticNetFit finish(Matrix models, std::vector<double> intercepts) {
    const bool is_close = std::ranges::equal(gaps_, allowed_gaps_, std::less_equal());
    return {{std::move(models), std::move(intercepts), std::move(iterations_),
             is_close ? Stop::converged : Stop::iteration_limit},
            std::move(gaps_),
            std::move(allowed_gaps_)};
  }

 private:
  const ElasticNetPathParameters& parameters_;
  std::vector<Index> iterations_;
  std::vector<double> gaps_;
  std::vector<double> allowed_gaps_;
};

/// For each model, then each target.
std::vector<double> intercepts_of(const PathProblem& problem, const Matrix& models) {
  const Index columns = problem.correlations.columns();
  std::vector<double> intercepts;
  for (Index a = 0; a < models.rows(); ++a) {
    for (Index k = 0; k < problem.correlations.rows(); ++k) {
      intercepts.push_back(problem.means[columns + k] -
                           dot(models.row(a).subspan(k * columns, columns), problem.means));
    }
  }
  return intercepts;
}

/// X where it has no Gram matrix, to be seen under any weights.
class WideTable {
 public:
  WideTable(Backend& backend, const Block& block, const CsrView* columns, bool fits_intercept)
      : backend_(backend), block_(block), fits_intercept_(fits_intercept) {
    if (!block.X.is_sparse()) return;
    block_.X = columns != nullptr ? *columns
                                  : transposed_.emplace(backend.context, block.X.sparse()).view();
  }

  /// The problem lasts for the call.
  void with_problem(Doubles weights, const std::function<void(const PathProblem&)>& visit) const {
    const Block weighted{block_.X, weights, block_.targets};
    visit((block_.X.is_sparse() ? column_problem : wide_problem)(backend_, weighted,
                                                                 fits_intercept_));
  }

 private:
  Backend& backend_;
  Block block_;
  bool fits_intercept_;
  std::optional<Transposed> transposed_;
};

void add_held_out_errors(Backend& backend, const Block& block, std::span<const Index> rows,
                         const PathProblem& problem, const Matrix& models,
                         std::span<double> errors) {
  const ChosenRows chosen(backend, block, block.weights, rows);
  const double weight = total_weight(backend.context, chosen.blocks());
  for (const Block& part : pass_over(chosen.blocks())) {
    const Design design(backend, part, problem.means);
    const Matrix wanted = design.targets();
    Matrix found = design.times(models.view());
    for (Index a = 0; a < models.rows(); ++a) {
      add_scaled(found.row(a), wanted.values(), -1);
      errors[a] += dot(found.row(a), found.row(a)) / weight;
    }
  }
}

Index least_mean_error(const Matrix& errors, Index folds) {
  Matrix totals(errors.rows() / folds, errors.columns());
  for (Index path = 0; path < errors.rows(); ++path)
    add_scaled(totals.row(path / folds), errors.row(path));
  return std::ranges::min_element(totals.values()) - totals.values().begin();
}

}  // namespace

ElasticNetPath fit_elastic_net_path(Backend& backend, const Block& block, const CsrView* columns,
                                    const ElasticNetPathParameters& parameters,
                                    const PathHints& hints) {
  ElasticNetPath result;
  const auto follow = [&](const PathProblem& problem) {
    result.strengths = strengths_for(problem, parameters);
    const Index length = result.strengths.columns();
    Matrix models(result.strengths.rows() * length, std::ssize(problem.correlations.values()));
    Paths paths(parameters, models.rows());
    for_each_fit(backend, result.strengths.rows(), [&](Index s) {
      models.set_row(s * length, Matrix(hints.start).values());
      paths.follow(problem, parameters.l1_shares[s], result.strengths.row(s), s * length,
                   models.mutable_view().slice_rows(s * length, length));
    });
    std::vector<double> intercepts = intercepts_of(problem, models);
    result.fits = paths.finish(std::move(models), std::move(intercepts));
  };
  const bool is_given = hints.gram.rows > 0;
  if (is_given || hints.correlations.rows > 0 ||
      suits_gram(backend, block, std::ssize(parameters.strengths))) {
    NormalEquations normal =
        is_given ? without_gram(backend, block, parameters.fits_intercept)
                 : normal_equations(backend, block, DType::float64, parameters.fits_intercept);
    if (is_given) normal.gram = Matrix(hints.gram);
    if (hints.correlations.rows > 0) normal.correlations = Matrix(hints.correlations);
    follow(gram_problem(std::move(normal), weight_of(block)));
  } else {
    WideTable(backend, block, columns, parameters.fits_intercept)
        .with_problem(block.weights, follow);
  }
  return result;
}

ElasticNetChoice choose_elastic_net(Backend& backend, const Block& block, const CsrView* columns,
                                    std::span<const Fold> folds,
                                    const ElasticNetPathParameters& parameters) {
  const Index count = std::ssize(folds);
  const Index length = std::ssize(parameters.strengths);
  const Index shares = std::ssize(parameters.l1_shares);
  ElasticNetChoice result{{}, Matrix(shares * count, length)};
  Paths paths(parameters, shares * count * length + 1);
  const auto models_of = [&](const PathProblem& problem, Index path) {
    Matrix models(length, block.X.columns());
    paths.follow(problem, parameters.l1_shares[path / count], result.strengths.row(path / count),
                 path * length, models.mutable_view());
    return models;
  };
  const auto choose = [&](const PathProblem& whole, const std::function<void()>& find_errors) {
    result.strengths = strengths_for(whole, parameters);
    find_errors();
    result.best = least_mean_error(result.errors, count);
    Matrix model(1, block.X.columns());
    paths.follow(whole, parameters.l1_shares[result.best / length],
                 result.strengths.values().subspan(result.best, 1), shares * count * length,
                 model.mutable_view());
    result.fits = paths.finish(model, intercepts_of(whole, model));
  };

  if (suits_gram(backend, block, shares * count * length)) {
    const FoldScatters scatters(backend, block, folds);
    const auto problem_of = [&](Scatter rows) {
      const double weight = rows.rows;
      return gram_problem(
          normal_equations(backend, block, as_for_fit(std::move(rows), parameters.fits_intercept)),
          weight);
    };
    const auto visit = [&](Index f, Scatter train, const Scatter& test) {
      const PathProblem problem = problem_of(std::move(train));
      parallel_for(backend.context, shares, [&](Index s, int) {
        const Matrix models = models_of(problem, s * count + f);
        const std::vector<double> intercepts = intercepts_of(problem, models);
        for (Index a = 0; a < length; ++a) {
          result.errors(s * count + f, a) =
              mean_squared_error(*backend.factors, test, 0, models.row(a), intercepts[a]);
        }
      });
    };
    choose(problem_of(scatters.whole()), [&] { scatters.for_each(visit); });
    return result;
  }

  const WideTable table(backend, block, columns, parameters.fits_intercept);
  const auto visit = [&](Index path) {
    const Fold& fold = folds[path % count];
    table.with_problem(weights_within(block, fold.train), [&](const PathProblem& problem) {
      add_held_out_errors(backend, block, fold.test, problem, models_of(problem, path),
                          result.errors.row(path));
    });
  };
  table.with_problem(block.weights, [&](const PathProblem& whole) {
    choose(whole, [&] { for_each_fit(backend, shares * count, visit); });
  });
  return result;
}

}  // namespace hasten::algorithms
