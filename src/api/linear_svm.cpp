#include "algorithms/linear/linear_svm.hpp"

#include "algorithms/statistics/moments.hpp"
#include "api/linear_input.hpp"

namespace hasten {

LinearFit fit_linear_svm(const Context& context, const Block& block,
                         const LinearSvmParameters& parameters) {
  const Index classes = parameters.classes;
  require(classes == 0 || (classes >= 2 && classes <= (1 << 24)),
          "there must be no classes, or from two to 2^24");
  require(block.targets.columns == 1, "the targets must be one column");
  require(block.X.rows() < (Index{1} << 31), "X must have fewer than 2^31 rows");
  require_size_or_empty(parameters.class_weights, classes, "the class weights");
  require(std::ranges::all_of(parameters.class_weights,
                              [](double weight) { return weight > 0 && is_amount(weight); }),
          "the class weights must be finite and positive");
  require(parameters.cost > 0 && is_amount(parameters.cost),
          "the cost must be finite and positive");
  require(is_amount(parameters.epsilon) && is_amount(parameters.intercept_scaling),
          "epsilon and the intercept's scaling must be finite, and not negative");
  require(parameters.tolerance >= 0 && parameters.iteration_limit >= 0,
          "the tolerance and the limit on iterations must not be negative");
  require(classes > 0 ? parameters.epsilon == 0 : !parameters.is_joint,
          "only a regression has an epsilon, and only classes can be fitted jointly");
  require(!parameters.has_l1 || parameters.is_joint ||
              (classes > 0 && parameters.is_squared && !parameters.is_dual),
          "an L1 penalty needs classes, the squared loss and the primal");
  SharedSession shared(context, block);
  const Block placed = examples_of(shared.session(), block).front();
  if (classes > 0)
    require_classes(shared.backend(), placed, classes);
  else
    algorithms::finite_moments(shared.backend(), Block{placed.targets});
  LinearFit fit = algorithms::fit_linear_svm(shared.backend(), placed, parameters);
  require_solution(fit);
  return fit;
}

}  // namespace hasten
