#include "hasten/linear.hpp"

#include "algorithms/linear/elastic_net.hpp"
#include "algorithms/linear/least_squares.hpp"
#include "algorithms/linear/logistic.hpp"
#include "api/linear_input.hpp"

namespace hasten {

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
  ElasticNetFit result =
      is_transposed ? algorithms::fit_elastic_net_by_columns(
                          session.backend(), transposed_examples_of(session, blocks), parameters)
                    : algorithms::fit_elastic_net(session.backend(), examples_of(session, blocks),
                                                  parameters);
  require_solution(result.fit);
  return result;
}

LinearFit fit_logistic(const Context& context, Blocks blocks,
                       const LogisticParameters& parameters) {
  require_logistic(first_of(blocks), parameters);
  require_start(parameters.start, parameters.classes == 2 ? 1 : parameters.classes,
                blocks.front().X.columns() + 1);
  Session session(context);
  const auto placed = examples_of(session, blocks, &Session::dense_or_sparse_input);
  require_classes(session.backend(), placed, parameters.classes);
  LinearFit fit = algorithms::fit_logistic(session.backend(), placed, parameters);
  require_solution(fit);
  return fit;
}

}  // namespace hasten
