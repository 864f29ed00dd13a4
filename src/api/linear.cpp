#include "hasten/linear.hpp"

#include "algorithms/linear/elastic_net.hpp"
#include "algorithms/linear/least_squares.hpp"
#include "algorithms/linear/logistic.hpp"
#include "algorithms/statistics/moments.hpp"
#include "api/checks.hpp"
#include "api/session.hpp"

namespace hasten {
namespace {

bool is_amount(double value) { return value >= 0 && std::isfinite(value); }

std::vector<Block> examples_of(Session& session, Blocks blocks,
                               Table (Session::*move)(const Table&) = &Session::input) {
  require(first_of(blocks).targets.columns > 0, "there must be a target");
  auto placed = session.input(blocks, require_positive_weights, move);
  require(algorithms::total_weight(session.backend().context, placed) > 0,
          "X has no rows, or none with weight");
  return placed;
}

void require_start(const DenseView& start, Index rows, Index columns) {
  if (start.rows == 0) return;
  require_parameter(start, rows, columns, "the start");
  require_finite(all_finite(Matrix(start).values()));
}

void require_solution(const LinearFit& fit) {
  require_finite(all_finite(fit.coefficients.values()) && all_finite(fit.intercepts));
}

}  // namespace

LeastSquaresFit fit_least_squares(const Context& context, Blocks blocks,
                                  const LeastSquaresParameters& parameters) {
  require_size_or_empty(parameters.penalties, first_of(blocks).targets.columns, "the penalties");
  require(std::ranges::all_of(parameters.penalties, is_amount),
          "the penalties must be finite, and not negative");
  require(parameters.cutoff >= 0 && parameters.tolerance >= 0 && parameters.iteration_limit >= 0,
          "the cutoff, the tolerance and the limit on iterations must not be negative");
  Session session(context);
  const auto placed = examples_of(session, blocks);
  LeastSquaresFit result = algorithms::fit_least_squares(session.backend(), placed, parameters);
  require_solution(result.fit);
  return result;
}

ElasticNetFit fit_elastic_net(const Context& context, Blocks blocks,
                              const ElasticNetParameters& parameters, bool is_transposed) {
  const Block& examples = first_of(blocks);
  const Index targets = examples.targets.columns;
  const Index columns = is_transposed ? examples.X.rows() : examples.X.columns();
  require(is_amount(parameters.l1) && is_amount(parameters.l2),
          "the penalties must be finite, and not negative");
  require(parameters.tolerance >= 0 && parameters.iteration_limit > 0,
          "the tolerance must not be negative, and there must be an iteration");
  require(parameters.seeds.empty() || std::ssize(parameters.seeds) == targets,
          "there must be a seed for each target, or none");
  require_start(parameters.start, targets, columns);
  if (parameters.gram.rows > 0)
    require_parameter(parameters.gram, columns, columns, "the Gram matrix");
  Session session(context);
  ElasticNetFit result;
  if (is_transposed) {
    require(algorithms::is_whole(context, blocks) && examples.X.is_sparse() && columns > 0,
            "a transposed X must be sparse, have a feature, and be one block");
    const Table input = session.input(examples.X);
    require(targets > 0, "there must be a target");
    require_shape(examples.targets, input.columns(), targets, "the matrix of targets");
    require_weights(examples.weights, input.columns());
    require_positive_weights(examples);
    require(examples.weights.empty() || sum(examples.weights) > 0, "X has no rows with weight");
    result = algorithms::fit_elastic_net_by_columns(
        session.backend(), {input, examples.weights, session.input(examples.targets).dense()},
        parameters);
  } else {
    result =
        algorithms::fit_elastic_net(session.backend(), examples_of(session, blocks), parameters);
  }
  require_solution(result.fit);
  return result;
}

LinearFit fit_logistic(const Context& context, Blocks blocks,
                       const LogisticParameters& parameters) {
  require(parameters.classes >= 2 && parameters.classes <= (1 << 24),
          "there must be from two to 2^24 classes");
  require(first_of(blocks).targets.columns == 1, "the classes must be one column");
  require(is_amount(parameters.l1) && is_amount(parameters.l2) &&
              is_amount(parameters.intercept_scaling),
          "the penalties and the intercept's scaling must be finite, and not negative");
  require(parameters.l1 == 0 || parameters.solver != LogisticSolver::lbfgs,
          "L-BFGS allows no L1 penalty");
  require(parameters.tolerance >= 0 && parameters.iteration_limit >= 0,
          "the tolerance and the limit on iterations must not be negative");
  require_start(parameters.start, parameters.classes == 2 ? 1 : parameters.classes,
                blocks.front().X.columns() + 1);
  Session session(context);
  const auto placed = examples_of(session, blocks, &Session::dense_or_sparse_input);
  const Moments labels =
      algorithms::finite_moments(session.backend(), algorithms::targets_of(placed)).front();
  require(labels.minimum >= 0 && labels.maximum < static_cast<double>(parameters.classes),
          "a class number is out of range");
  LinearFit fit = algorithms::fit_logistic(session.backend(), placed, parameters);
  require_solution(fit);
  return fit;
}

}  // namespace hasten
