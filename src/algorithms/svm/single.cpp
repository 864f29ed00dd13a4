// The machines with a single decision: regressors, and the one that bounds a class.
#include "algorithms/svm/setup.hpp"
#include "algorithms/svm/solver.hpp"
#include "algorithms/svm/svm.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {

namespace {

struct BoundedRows {
  std::vector<std::int32_t> rows;
  std::vector<double> bounds;
};

BoundedRows rows_with_weight(Index total, Doubles weights, double cost) {
  BoundedRows kept;
  for (std::int32_t row = 0; row < total; ++row) {
    if (value_or(weights, row, 1) <= 0) continue;
    kept.rows.push_back(row);
    kept.bounds.push_back(value_or(weights, row, 1) * cost);
  }
  if (kept.rows.empty()) throw InvalidInput("no row has a positive weight");
  return kept;
}

/// A row's coefficient is the sum of its variables.
SvmFit solve(Backend& backend, const Table& X, const BoundedRows& kept, Dual dual,
             const SvmParameters& parameters) {
  const Index count = std::ssize(kept.rows);
  const KernelChoice kernel(backend, X, parameters, largest_magnitude(kept.bounds), count);
  const auto outcome =
      DualSolver(backend, X, kernel.setup(), parameters, kept.rows, parameters.cache_bytes)
          .solve(dual);
  SvmFit fit;
  std::vector<double> coefficients;
  for (Index k = 0; k < count; ++k) {
    const double coefficient = dual.values[k] + (dual.size() > count ? dual.values[count + k] : 0);
    if (coefficient == 0) continue;
    fit.support.push_back(kept.rows[k]);
    coefficients.push_back(coefficient);
  }
  fit.coefficients = Matrix(as_row(coefficients));
  const std::vector<Range> groups = dual.groups();
  fit.intercepts = {(intercept_of(dual, groups.front()) + intercept_of(dual, groups.back())) / 2};
  fit.steps = {outcome.steps};
  fit.converged = outcome.converged;
  return fit;
}

}  // namespace

SvmFit fit_svr(Backend& backend, const Table& X, Doubles targets, Doubles weights,
               const SvmParameters& parameters) {
  const Phase phase(backend.context, "svr");
  const BoundedRows kept = rows_with_weight(X.rows(), weights, parameters.cost);
  const auto& [rows, bounds] = kept;
  const Index count = std::ssize(rows);

  // Each row has one variable for lying above the tube, and one for lying below it.
  Dual dual;
  const double margin = parameters.nu ? 0 : parameters.epsilon;
  for (const double sign : {1.0, -1.0}) {
    Allowance start(parameters.nu.value_or(0) * sum(bounds) / 2);
    for (std::int32_t k = 0; k < count; ++k) {
      const auto [low, high] = std::minmax({0.0, sign * bounds[k]});
      dual.add(k, sign * start.take(bounds[k]), targets[rows[k]] - sign * margin, low, high);
    }
  }
  dual.first_group = parameters.nu ? count : 2 * count;
  return solve(backend, X, kept, std::move(dual), parameters);
}

SvmFit fit_one_class(Backend& backend, const Table& X, Doubles weights,
                     const SvmParameters& parameters) {
  const Phase phase(backend.context, "one class");
  const BoundedRows kept = rows_with_weight(X.rows(), weights, 1);
  double total = 0;
  for (const double bound : kept.bounds) total += bound * parameters.nu.value_or(1);
  Allowance start(total);
  Dual dual;
  for (std::int32_t k = 0; const double bound : kept.bounds)
    dual.add(k++, start.take(bound), 0, 0, bound);
  dual.first_group = dual.size();
  return solve(backend, X, kept, std::move(dual), parameters);
}

}  // namespace hasten::algorithms
