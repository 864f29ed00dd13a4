#include "algorithms/linear/elastic_net.hpp"

#include "algorithms/linear/normal_equations.hpp"
#include "algorithms/linear/working_sets.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"
#include "core/sparse.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

using Solve = std::function<DescentResult(Index target, std::span<double> w, const Descent&)>;

/// All but the intercepts. Descent works on sums, where the parameters speak of means.
ElasticNetFit fit_targets(const ElasticNetParameters& parameters, Index columns, double weight,
                          Doubles target_squares, const Solve& solve) {
  const Index targets = std::ssize(target_squares);
  ElasticNetFit result{
      {parameters.start.rows > 0 ? Matrix(parameters.start) : Matrix(targets, columns)}};
  for (Index k = 0; k < targets; ++k) {
    Descent descent{{parameters.l1 * weight, parameters.l2 * weight, parameters.positive},
                    parameters.tolerance,
                    parameters.tolerance * target_squares[k],
                    parameters.iteration_limit};
    if (!parameters.seeds.empty()) descent.seed = parameters.seeds[k];
    descent.target_squares = target_squares[k];
    descent.screens = parameters.screens;
    descent.checks_start = parameters.checks_start;
    descent.ends_sooner = parameters.quirks.ends_descent_sooner;
    descent.hurries = columns > 256 && parameters.iteration_limit > 20;
    const DescentResult found = solve(k, result.fit.coefficients.row(k), descent);
    if (std::isnan(found.gap)) throw NonFiniteInput();
    result.fit.iterations.push_back(found.sweeps);
    if (found.gap > descent.allowed_gap) result.fit.stop = Stop::iteration_limit;
    result.gaps.push_back(found.gap / weight);
    result.allowed_gaps.push_back(descent.allowed_gap / weight);
  }
  return result;
}

ElasticNetFit by_gram(Backend& backend, Blocks blocks, const ElasticNetParameters& parameters) {
  const Context& context = backend.context;
  const Table& X = blocks.front().X;
  const bool is_given = parameters.gram.rows > 0;
  const bool is_rough = X.dtype() == DType::float32 && parameters.tolerance >= 1e-5 &&
                        total_rows(context, blocks) >= 4096;
  NormalEquations normal =
      is_given ? without_gram(backend, blocks, parameters.fits_intercept)
               : normal_equations(backend, blocks, is_rough ? DType::float32 : DType::float64,
                                  parameters.fits_intercept);
  if (is_given) normal.gram = Matrix(parameters.gram);
  const Phase phase(context, "descent");
  ElasticNetFit result =
      fit_targets(parameters, X.columns(), total_weight(context, blocks), normal.target_squares,
                  [&](Index k, std::span<double> w, Descent descent) {
                    descent.hurries = false;
                    const auto residuals = gram_residuals(
                        backend, normal.gram, normal.correlations.row(k), normal.target_squares[k]);
                    return descend(context, *residuals, w, descent);
                  });
  result.fit.intercepts = normal.design.intercepts(result.fit.coefficients);
  return result;
}

ElasticNetFit by_working_sets(Backend& backend, Blocks blocks,
                              const ElasticNetParameters& parameters) {
  const NormalEquations normal = without_gram(backend, blocks, parameters.fits_intercept);
  ElasticNetFit result =
      fit_targets(parameters, normal.design.columns(), total_weight(backend.context, blocks),
                  normal.target_squares, [&](Index k, std::span<double> w, const Descent& descent) {
                    return descend_on_working_sets(normal, k, w, descent);
                  });
  result.fit.intercepts = normal.design.intercepts(result.fit.coefficients);
  return result;
}

}  // namespace

ElasticNetFit fit_elastic_net_by_columns(Backend& backend, const Block& block,
                                         const ElasticNetParameters& parameters) {
  const SparseProblem problem = sparse_problem(backend, block, parameters.fits_intercept);
  const SparseColumns& columns = problem.columns;
  const Phase phase(backend.context, "descent");
  ElasticNetFit result =
      fit_targets(parameters, columns.transposed.rows, problem.weight, problem.target_squares,
                  [&](Index k, std::span<double> w, const Descent& descent) {
                    const auto residuals = sparse_residuals(columns, problem.targets.row(k));
                    return descend(backend.context, *residuals, w, descent);
                  });
  for (Index k = 0; k < problem.targets.rows(); ++k) {
    result.fit.intercepts.push_back(problem.target_means[k] -
                                    dot(columns.means, result.fit.coefficients.row(k)));
  }
  return result;
}

ElasticNetFit fit_elastic_net(Backend& backend, Blocks blocks,
                              const ElasticNetParameters& parameters) {
  const Block& first = blocks.front();
  if (parameters.gram.rows > 0) return by_gram(backend, blocks, parameters);
  if (first.X.is_sparse() && is_whole(backend.context, blocks)) {
    const Transposed columns(backend.context, first.X.sparse());
    return fit_elastic_net_by_columns(backend, {columns.view(), first.weights, first.targets},
                                      parameters);
  }
  // Up to here the whole Gram matrix costs no more than a few sweeps over X.
  const auto rows = static_cast<Index>(total_rows(backend.context, blocks));
  const bool is_narrow = first.X.columns() <= std::clamp<Index>(rows, 256, 1024);
  return (is_narrow ? by_gram : by_working_sets)(backend, blocks, parameters);
}

}  // namespace hasten::algorithms
