#include "api/linear_input.hpp"

#include "algorithms/statistics/moments.hpp"

namespace hasten {

std::vector<Block> examples_of(Session& session, Blocks blocks, MoveTable move) {
  require(first_of(blocks).targets.columns > 0, "there must be a target");
  auto placed = session.input(blocks, require_positive_weights, move);
  require(algorithms::total_weight(session.backend().context, placed) > 0,
          "X has no rows, or none with weight");
  return placed;
}

Block transposed_examples_of(Session& session, Blocks blocks) {
  const Block& examples = first_of(blocks);
  require(algorithms::is_whole(session.backend().context, blocks) && examples.X.is_sparse() &&
              examples.X.rows() > 0,
          "a transposed X must be sparse, have a feature, and be one block");
  const Table input = session.input(examples.X);
  require(examples.targets.columns > 0, "there must be a target");
  require_shape(examples.targets, input.columns(), examples.targets.columns,
                "the matrix of targets");
  require_weights(examples.weights, input.columns());
  require_positive_weights(examples);
  require(examples.weights.empty() || sum(examples.weights) > 0, "X has no rows with weight");
  return {input, examples.weights, session.input(examples.targets).dense()};
}

void require_start(const DenseView& start, Index rows, Index columns, const char* name) {
  if (start.rows == 0) return;
  require_parameter(start, rows, columns, name);
  require_finite(all_finite(Matrix(start).values()));
}

void require_logistic(const Block& first, const LogisticParameters& parameters) {
  require(parameters.classes >= 2 && parameters.classes <= (1 << 24),
          "there must be from two to 2^24 classes");
  require(first.targets.columns == 1, "the classes must be one column");
  require(is_amount(parameters.l1) && is_amount(parameters.l2) &&
              is_amount(parameters.intercept_scaling),
          "the penalties and the intercept's scaling must be finite, and not negative");
  require(parameters.l1 == 0 || parameters.solver != LogisticSolver::lbfgs,
          "L-BFGS allows no L1 penalty");
  require(parameters.tolerance >= 0 && parameters.iteration_limit >= 0,
          "the tolerance and the limit on iterations must not be negative");
}

void require_classes(Backend& backend, Blocks placed, Index classes) {
  const Moments labels =
      algorithms::finite_moments(backend, algorithms::targets_of(placed)).front();
  require(labels.minimum >= 0 && labels.maximum < static_cast<double>(classes),
          "a class number is out of range");
}

void require_solution(const LinearFit& fit) {
  require_finite(all_finite(fit.coefficients.values()) && all_finite(fit.intercepts));
}

SharedSession::SharedSession(const Context& context, const Block& block)
    : monitor_(context.monitor),
      session_({context.device, context.stream, context.threads, context.communicator, this}) {
  require(algorithms::is_whole(context, block), "all rows must be in memory, on one rank");
}

}  // namespace hasten
