#include "algorithms/linear/logistic.hpp"

#include <cmath>

#include "algorithms/linear/lbfgs.hpp"
#include "algorithms/linear/newton.hpp"
#include "core/linalg.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {

LogisticSetup logistic_setup(const Context& context, Blocks blocks,
                             const LogisticParameters& parameters) {
  const Table& X = blocks.front().X;
  const bool is_newton = parameters.solver != LogisticSolver::lbfgs;
  // float32 products gain no time on little data, and their rounding would hide a small tolerance.
  const bool is_rough = !is_newton && parameters.tolerance >= 1e-5 &&
                        total_rows(context, blocks) * static_cast<double>(X.columns()) > 1e5;
  return {parameters.classes == 2 ? 1 : parameters.classes, is_rough ? X.dtype() : DType::float64,
          is_newton};
}

Iterate finite_start(LogLoss& loss, Matrix parameters) {
  Iterate start = loss.evaluate(std::move(parameters));
  if (!std::isfinite(start.value + dot(start.gradient.values(), start.gradient.values())))
    throw NonFiniteInput();
  return start;
}

Matrix levelled(Matrix found, const LogisticParameters& parameters) {
  const Index scores = found.rows();
  if (parameters.solver == LogisticSolver::lbfgs || scores == 1 || parameters.intercept_scaling > 0)
    return found;
  double level = 0;
  for (Index k = 0; k < scores; ++k) level += found.row(k).back();
  for (Index k = 0; k < scores; ++k) found.row(k).back() -= level / static_cast<double>(scores);
  return found;
}

LinearFit fit_logistic(Backend& backend, Blocks blocks, const LogisticParameters& parameters) {
  const Index columns = blocks.front().X.columns();
  const LogisticSetup setup = logistic_setup(backend.context, blocks, parameters);
  const Index scores = setup.scores;
  LogLoss loss(backend, blocks, parameters, setup);

  Matrix first = parameters.start.rows > 0 ? Matrix(parameters.start) : Matrix(scores, columns + 1);
  for (Index k = 0; !parameters.fits_intercept && k < scores; ++k) first(k, columns) = 0;
  Iterate start = finite_start(loss, std::move(first));
  Minimum found = parameters.solver == LogisticSolver::lbfgs
                      ? minimize_by_lbfgs(loss, std::move(start), parameters)
                      : minimize_by_newton(loss, std::move(start), parameters);

  const Matrix model = levelled(std::move(found.point.parameters), parameters);
  LinearFit fit{Matrix(model.view().slice_columns(0, columns)),
                std::vector<double>(scores),
                {found.iterations},
                found.stop};
  for (Index k = 0; k < scores; ++k) fit.intercepts[k] = model(k, columns);
  return fit;
}

}  // namespace hasten::algorithms
