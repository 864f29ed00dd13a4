#include "algorithms/linear/path_problem.hpp"

#include <array>

#include "core/linalg.hpp"

namespace hasten::algorithms {
namespace {

using MakeResiduals = std::function<std::unique_ptr<Residuals>(Index target)>;

/// A lasso's path is made of straight pieces, so its last two fits point at the next.
class Predictor {
 public:
  void advance(std::span<double> w, double strength) {
    const std::vector<double> before = std::exchange(last_, {w.begin(), w.end()});
    const double ratio = (strength - strengths_[1]) / (strengths_[1] - strengths_[0]);
    strengths_ = {strengths_[1], strength};
    for (std::size_t j = 0; ratio > 0 && ratio < 1.5 && j < w.size(); ++j) {
      const double guess = w[j] + ratio * (w[j] - before[j]);
      w[j] = guess * w[j] > 0 ? guess : 0;
    }
  }

 private:
  std::array<double, 2> strengths_{NAN, NAN};
  std::vector<double> last_;
};

std::function<PathStep()> descent_on(const Context& context, Index targets, MakeResiduals make,
                                     bool may_hurry) {
  PathStep step = [&context, targets, make = std::move(make), may_hurry, predictor = Predictor()](
                      std::span<double> w, Descent descent) mutable {
    if (descent.extrapolates) predictor.advance(w, descent.penalty.l1 + descent.penalty.l2);
    std::vector<std::unique_ptr<Residuals>> owned(targets);
    std::vector<Residuals*> residuals(targets);
    for (Index k = 0; k < targets; ++k) residuals[k] = (owned[k] = make(k)).get();
    descent.hurries &= may_hurry;
    return descend(context, residuals, w, descent);
  };
  return [step = std::move(step)] { return step; };
}

PathProblem outline_of(const NormalEquations& normal, double weight) {
  const Doubles targets = normal.design.target_means();
  std::vector<double> means = or_zeros(normal.design.column_means(), 0);
  means.insert(means.end(), targets.begin(), targets.end());
  return {weight, std::move(means), normal.correlations, sum(normal.target_squares), {}};
}

}  // namespace

PathProblem gram_problem(NormalEquations normal, double weight) {
  PathProblem problem = outline_of(normal, weight);
  Backend& backend = normal.design.backend();
  const auto make = [&backend,
                     own = std::make_shared<NormalEquations>(std::move(normal))](Index k) {
    return gram_residuals(backend, own->gram, own->correlations.row(k), own->target_squares[k]);
  };
  problem.begin_path = descent_on(backend.context, problem.correlations.rows(), make, false);
  return problem;
}

PathProblem wide_problem(Backend& backend, const Block& block, bool fits_intercept) {
  const auto normal =
      std::make_shared<NormalEquations>(without_gram(backend, block, fits_intercept));
  PathProblem problem = outline_of(*normal, weight_of(block));
  if (block.targets.columns == 1) {
    problem.begin_path = [normal] { return path_on_working_sets(*normal); };
    return problem;
  }
  const auto columns = std::make_shared<Matrix>(read_all(backend, block.X.dense().transposed()));
  for (Index j = 0; j < columns->rows(); ++j) {
    for (double& value : columns->row(j)) value -= problem.means[j];
  }
  Design::weigh(block, *columns);
  const auto make = [&backend, columns,
                     targets = std::make_shared<Matrix>(normal->design.targets())](Index k) {
    return dense_residuals(backend, *columns, targets->row(k));
  };
  problem.begin_path = descent_on(backend.context, block.targets.columns, make, true);
  return problem;
}

PathProblem column_problem(Backend& backend, const Block& block, bool fits_intercept) {
  const auto own = std::make_shared<SparseProblem>(sparse_problem(backend, block, fits_intercept));
  const auto make = [own](Index k) { return sparse_residuals(own->columns, own->targets.row(k)); };
  const Index targets = own->targets.rows();
  PathProblem problem{own->weight, own->columns.means, Matrix(targets, block.X.rows()),
                      sum(own->target_squares), descent_on(backend.context, targets, make, true)};
  for (Index k = 0; k < targets; ++k) {
    problem.means.push_back(own->target_means[k]);
    const auto at_zero = make(k);
    for (Index j = 0; j < block.X.rows(); ++j) problem.correlations(k, j) = at_zero->correlation(j);
  }
  return problem;
}

bool suits_gram(Backend& backend, const Block& block, Index fits) {
  const Index size = block.X.columns();
  if (size > std::max<Index>(1024, 128 * fits)) return false;
  if (!block.X.is_sparse()) return size <= std::max<Index>(block.X.rows(), 256);
  if (size * size > block.X.sparse().stored()) return false;
  const auto is_near_zero = [&](const Table& table) {
    return std::ranges::all_of(
        backend.statistics->moments(table, block.weights),
        [](const Moments& column) { return column.squares_about(0) <= 1e5 * column.squares; });
  };
  return is_near_zero(block.X) && is_near_zero(block.targets);
}

}  // namespace hasten::algorithms
