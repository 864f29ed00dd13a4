#include "algorithms/linear/ridge_choice.hpp"

#include <cmath>

#include "algorithms/linear/folds.hpp"
#include "algorithms/linear/leave_one_out.hpp"
#include "algorithms/linear/normal_equations.hpp"
#include "core/cholesky.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

std::vector<double> minus_mean_squares(FactorKernels& kernels, const Matrix& residuals,
                                       Range targets, bool per_target) {
  std::vector<double> scores;
  for (Index k = targets.first; k < targets.end(); ++k) {
    scores.push_back(-kernels.dot(residuals.row(k), residuals.row(k)) /
                     static_cast<double>(residuals.columns()));
  }
  return per_target ? scores : std::vector{sum(scores) / static_cast<double>(targets.count)};
}

double held_out_score(Backend& backend, const NormalEquations& train, const Scatter& test,
                      double penalty) {
  constexpr double harmless_amplification = 1e6;
  Matrix shifted = train.gram;
  for (Index j = 0; j < shifted.rows(); ++j) shifted(j, j) += penalty;
  const Cholesky factor(backend.context, std::move(shifted));
  if (!factor.exists() || !(factor.amplification() < harmless_amplification)) return NAN;
  Matrix coefficients = train.correlations;
  const Index targets = coefficients.rows();
  for (Index k = 0; k < targets; ++k) factor.solve(coefficients.row(k));
  const std::vector<double> intercepts = train.design.intercepts(coefficients);
  double total = 0;
  for (Index k = 0; k < targets; ++k) {
    const Index own = coefficients.columns() + k;
    const double variance = test.matrix(own, own) / test.rows;
    if (!(variance > 1e-24 * test.mean[own] * test.mean[own])) return NAN;
    total += 1 - mean_squared_error(*backend.factors, test, k, coefficients.row(k), intercepts[k]) /
                     variance;
  }
  return total / static_cast<double>(targets);
}

}  // namespace

RidgeChoice choose_ridge(Backend& backend, const Block& block,
                         const LeaveOneOutParameters& parameters) {
  const Doubles penalties = parameters.penalties;
  const auto problem = leave_one_out(backend, block, parameters.fits_intercept, penalties);
  const Index targets = block.targets.columns;
  const Index choices = parameters.per_target ? targets : 1;
  RidgeChoice result{{}, std::vector<Index>(choices), std::vector<double>(choices)};
  const Phase phase(backend.context, "penalties", std::ssize(penalties));
  // As many share a pass over X as have residuals of about its size.
  const Chunks batches{std::ssize(penalties), std::max<Index>(block.X.columns() / targets, 4)};
  for (Index b = 0; b < batches.count(); ++b) {
    const auto [first, count] = batches[b];
    const Matrix residuals = problem->residuals(batches[b]);
    for (Index a = first; a < first + count; ++a) {
      const Range own{(a - first) * targets, targets};
      std::vector<double> scores;
      if (parameters.judge)
        scores = parameters.judge(a, residuals.view().slice_rows(own.first, own.count));
      if (scores.empty())
        scores = minus_mean_squares(*backend.factors, residuals, own, parameters.per_target);
      if (std::ssize(scores) != choices)
        throw InvalidInput("the judge must give a score for each that chooses, or none");
      for (Index k = 0; k < choices; ++k) {
        if (a > 0 && !(scores[k] > result.scores[k])) continue;
        result.scores[k] = scores[k];
        result.best[k] = a;
      }
      phase.reached(a + 1);
    }
  }
  result.fit = problem->fit(result.best);
  return result;
}

Matrix score_ridge_folds(Backend& backend, const Block& block, std::span<const Fold> folds,
                         Doubles penalties, bool fits_intercept) {
  Matrix scores(std::ssize(folds), std::ssize(penalties));
  FoldScatters(backend, block, folds).for_each([&](Index f, Scatter train, const Scatter& test) {
    const NormalEquations normal =
        normal_equations(backend, block, as_for_fit(std::move(train), fits_intercept));
    parallel_for(backend.context, scores.columns(), [&](Index a, int) {
      scores(f, a) = held_out_score(backend, normal, test, penalties[a]);
    });
  });
  return scores;
}

}  // namespace hasten::algorithms
