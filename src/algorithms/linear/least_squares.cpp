#include "algorithms/linear/least_squares.hpp"

#include "algorithms/linear/direct.hpp"
#include "algorithms/linear/elastic_net.hpp"
#include "algorithms/linear/krylov.hpp"
#include "algorithms/linear/nonnegative.hpp"
#include "core/buffer.hpp"

namespace hasten::algorithms {
namespace {

LinearFit by_products(Backend& backend, Blocks blocks, const LeastSquaresParameters& parameters) {
  const Design design(backend, blocks, parameters.fits_intercept);
  const Index targets = std::ssize(design.target_means());
  const auto solve =
      parameters.solver == LeastSquaresSolver::lsqr ? solve_by_lsqr : solve_by_conjugate_gradient;
  LinearFit fit{Matrix(targets, design.columns())};
  for (Index k = 0; k < targets; ++k) {
    const KrylovResult found = solve({design, k, value_or(parameters.penalties, k, 0),
                                      parameters.tolerance, parameters.iteration_limit});
    fit.coefficients.set_row(k, found.coefficients.values());
    fit.iterations.push_back(found.iterations);
    if (!found.converged) fit.stop = Stop::iteration_limit;
  }
  fit.intercepts = design.intercepts(fit.coefficients);
  return fit;
}

/// The active-set method frees one column a step, which takes too long for many.
bool suits_descent(const Table& X, const LeastSquaresParameters& parameters) {
  const bool is_penalised =
      !parameters.penalties.empty() && std::ranges::min(parameters.penalties) > 0;
  return is_penalised && (X.columns() > 512 || parameters.iteration_limit > 0);
}

LinearFit by_descent(Backend& backend, Blocks blocks, const LeastSquaresParameters& parameters) {
  const double weight = total_weight(backend.context, blocks);
  LinearFit fit{Matrix(std::ssize(parameters.penalties), blocks.front().X.columns())};
  for (Index k = 0; k < fit.coefficients.rows(); ++k) {
    const auto single = viewed(blocks, [k](Block block) {
      block.targets = block.targets.slice_columns(k, 1);
      return block;
    });
    const ElasticNetParameters own{
        .l1 = 0,
        .l2 = parameters.penalties[k] / weight,
        .fits_intercept = parameters.fits_intercept,
        .positive = true,
        .tolerance = std::max(parameters.tolerance / 100, 1e-13),
        .iteration_limit = parameters.iteration_limit > 0 ? parameters.iteration_limit : 15000};
    const LinearFit found = fit_elastic_net(backend, single, own).fit;
    fit.coefficients.set_row(k, found.coefficients.values());
    fit.intercepts.push_back(found.intercepts[0]);
    fit.iterations.push_back(found.iterations[0]);
    if (found.stop != Stop::converged) fit.stop = found.stop;
  }
  return fit;
}

}  // namespace

LeastSquaresFit fit_least_squares(Backend& backend, Blocks blocks,
                                  const LeastSquaresParameters& parameters) {
  if (parameters.positive) {
    const auto solve = suits_descent(blocks.front().X, parameters) ? by_descent : solve_nonnegative;
    return {solve(backend, blocks, parameters)};
  }
  if (parameters.solver == LeastSquaresSolver::direct)
    return solve_directly(backend, blocks, parameters);
  return {by_products(backend, blocks, parameters)};
}

}  // namespace hasten::algorithms
