#include "algorithms/linear/margin_l1.hpp"

#include "algorithms/linear/chosen_rows.hpp"
#include "algorithms/linear/logistic.hpp"
#include "algorithms/linear/newton.hpp"

namespace hasten::algorithms {
namespace {

class SquaredHingeRows final : public LogisticRows {
 public:
  SquaredHingeRows(Backend& backend, const Table& X, const Margins& margins)
      : backend_(backend), X_(X), margins_(margins) {}

  LossSums evaluate(const Matrix& parameters) override {
    std::vector<double> slopes = biased_times(backend_, X_, 1, parameters.values());
    curvatures_.resize(slopes.size());
    double loss = 0;
    for (Index i = 0; i < X_.rows(); ++i) {
      const double shortfall = std::max(1 - margins_.targets[i] * slopes[i], 0.0);
      loss += margins_.costs[i] * shortfall * shortfall;
      slopes[i] = -2 * margins_.costs[i] * margins_.targets[i] * shortfall;
      // Newton's equations need some curvature, even if no row is within the margin.
      curvatures_[i] = 2 * margins_.costs[i] * (shortfall > 0 ? 1 : 1e-10);
    }
    return {loss, Matrix(as_row(biased_transposed_times(backend_, X_, 1, slopes)))};
  }

  Matrix hessian_product(const Matrix& direction) override {
    return Matrix(as_row(biased_gram_times(backend_, X_, 1, curvatures_, direction.values())));
  }

  std::vector<double> curvatures() override { return curvatures_; }

  std::vector<Moments> curved_moments() override {
    return backend_.statistics->moments(X_, curvatures_);
  }

 private:
  Backend& backend_;
  Table X_;
  const Margins& margins_;
  std::vector<double> curvatures_;
};

}  // namespace

MarginFit solve_with_l1(Backend& backend, const Table& X, const Margins& margins) {
  const LogisticParameters parameters{.l1 = 1,
                                      .l2 = 0,
                                      .fits_intercept = margins.bias > 0,
                                      .intercept_scaling = margins.bias,
                                      .solver = LogisticSolver::relative_gradient,
                                      .tolerance = margins.tolerance,
                                      .iteration_limit = margins.iteration_limit};
  const Block block{X, margins.costs};
  LogLoss loss(backend, block, parameters, [&](const Block& rows) {
    return std::make_unique<SquaredHingeRows>(backend, rows.X, margins);
  });
  const Minimum found =
      minimize_by_newton(loss, finite_start(loss, Matrix(1, X.columns() + 1)), parameters);
  MarginFit fit{or_zeros(found.point.parameters.values(), 0), found.iterations};
  if (margins.bias > 0) fit.w.back() /= margins.bias;
  return fit;
}

}  // namespace hasten::algorithms
