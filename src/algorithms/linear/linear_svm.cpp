#include "algorithms/linear/linear_svm.hpp"

#include "algorithms/linear/dual_descent.hpp"
#include "algorithms/linear/folds.hpp"
#include "algorithms/linear/joint_descent.hpp"
#include "algorithms/linear/margin_l1.hpp"
#include "algorithms/linear/margin_newton.hpp"
#include "core/linalg.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

/// Up to this many values, the dual is solved in liblinear's very steps.
constexpr Index small_size = 1 << 16;
/// A visit to a row costs about as much as so many of its values.
constexpr Index row_size = 24;

class Machines {
 public:
  Machines(Backend& backend, const Block& block, const LinearSvmParameters& parameters)
      : backend_(backend),
        X_(block.X),
        weights_(block.weights),
        parameters_(parameters),
        targets_(read_all(backend, block.targets)),
        is_dual_(parameters.is_dual || !parameters.is_squared),
        is_small_(X_.rows() * (values_per_row(X_) + row_size) <= small_size) {
    const bool has_one = parameters.classes <= 2 && !parameters.is_joint;
    w_ = Matrix(has_one ? 1 : parameters.classes, X_.columns() + 1);
    iterations_.resize(parameters.is_joint ? 1 : w_.rows());
  }

  LinearFit run() {
    if (parameters_.is_joint) {
      fit_jointly();
    } else if (parameters_.has_l1) {
      for_each_fit(backend_, w_.rows(),
                   [&](Index k) { keep(k, solve_with_l1(backend_, X_, margins_of(k))); });
    } else if (suits_newton()) {
      MarginSystem system(backend_, X_, parameters_.intercept_scaling);
      for (Index k = 0; k < w_.rows(); ++k)
        keep(k, solve_by_newton(backend_, X_, system, margins_of(k), is_dual_));
    } else {
      fit_duals();
    }
    LinearFit fit{Matrix(w_.view().slice_columns(0, X_.columns())), {}, iterations_};
    for (Index k = 0; k < w_.rows(); ++k)
      fit.intercepts.push_back(parameters_.intercept_scaling * w_.row(k).back());
    if (std::ranges::max(iterations_) >= parameters_.iteration_limit)
      fit.stop = Stop::iteration_limit;
    return fit;
  }

 private:
  [[nodiscard]] bool suits_newton() const {
    if (!is_dual_) return true;
    const bool has_gram = MarginSystem::suits_gram(X_);
    if (!backend_.context.device.is_host()) return parameters_.is_squared || has_gram;
    // Descent takes hundreds of sweeps where the rows far outnumber the columns.
    const bool is_tall = X_.rows() >= (parameters_.is_squared ? 4 : 32) * X_.columns();
    return !is_small_ && has_gram && is_tall &&
           (parameters_.is_squared || parameters_.iteration_limit >= 200);
  }

  [[nodiscard]] double weight(Index row) const { return value_or(weights_, row, 1); }

  [[nodiscard]] double class_weight(Index row) const {
    return value_or(parameters_.class_weights, static_cast<Index>(targets_(row, 0)), 1.0);
  }

  [[nodiscard]] Margins margins_of(Index score) const {
    const Index rows = X_.rows();
    Margins margins{
        or_zeros(targets_.values(), 0), std::vector<double>(rows),  parameters_.classes == 0,
        parameters_.is_squared,         parameters_.epsilon,        parameters_.intercept_scaling,
        parameters_.tolerance,          parameters_.iteration_limit};
    for (Index i = 0; i < rows; ++i) margins.costs[i] = parameters_.cost * weight(i);
    if (margins.is_regression) return margins;
    const bool is_pair = parameters_.classes == 2;
    double counts[2] = {};
    for (Index i = 0; i < rows; ++i) {
      const bool is_own = targets_(i, 0) == static_cast<double>(is_pair ? 1 : score);
      margins.targets[i] = is_own ? 1 : -1;
      if (is_own || is_pair) margins.costs[i] *= class_weight(i);
      counts[is_own ? 1 : 0] += weight(i) > 0 ? 1 : 0;
    }
    // In the primal, the tolerance is in proportion to the smaller class.
    if (!is_dual_)
      margins.tolerance *= std::max(std::min(counts[0], counts[1]), 1.0) / (counts[0] + counts[1]);
    return margins;
  }

  void keep(Index score, const MarginFit& fit) {
    w_.set_row(score, fit.w);
    iterations_[score] = fit.iterations;
  }

  [[nodiscard]] std::unique_ptr<HostRows> rows_for_descent() const {
    if (!backend_.context.device.is_host())
      throw Unsupported("coordinate descent on the dual runs on the CPU");
    return host_rows(backend_, X_, parameters_.intercept_scaling);
  }

  /// The rows that have a cost, class by class.
  [[nodiscard]] std::vector<std::int32_t> order_of(Doubles costs) const {
    std::vector<std::vector<std::int32_t>> groups(std::max<Index>(parameters_.classes, 1));
    for (Index i = 0; i < X_.rows(); ++i) {
      const auto label = parameters_.classes > 0 ? static_cast<Index>(targets_(i, 0)) : 0;
      if (costs[i] > 0) groups[label].push_back(static_cast<std::int32_t>(i));
    }
    std::vector<std::int32_t> order;
    for (const auto& group : groups) order.insert(order.end(), group.begin(), group.end());
    return order;
  }

  void fit_duals() {
    const auto rows = rows_for_descent();
    const auto fit = [&](Index k, RandomState& random) {
      const Margins margins = margins_of(k);
      keep(k, descend_on_duals(backend_.context, *rows, margins, order_of(margins.costs), random));
    };
    if (is_small_) {
      RandomState shared(parameters_.seed);
      for (Index k = 0; k < w_.rows(); ++k) fit(k, shared);
      return;
    }
    for_each_fit(backend_, w_.rows(), [&](Index k) {
      RandomState own(parameters_.seed + static_cast<std::uint32_t>(k));
      fit(k, own);
    });
  }

  void fit_jointly() {
    const auto rows = rows_for_descent();
    std::vector<double> costs(X_.rows());
    for (Index i = 0; i < X_.rows(); ++i) costs[i] = parameters_.cost * weight(i) * class_weight(i);
    RandomState random(parameters_.seed);
    const JointProblem problem{targets_.values(), costs, parameters_.classes, parameters_.tolerance,
                               parameters_.iteration_limit};
    iterations_[0] = descend_jointly(backend_.context, *rows, problem, order_of(costs), random, w_);
  }

  Backend& backend_;
  const Table& X_;
  Doubles weights_;
  const LinearSvmParameters& parameters_;
  Matrix targets_;
  bool is_dual_;
  bool is_small_;
  Matrix w_;
  std::vector<Index> iterations_;
};

}  // namespace

LinearFit fit_linear_svm(Backend& backend, const Block& block,
                         const LinearSvmParameters& parameters) {
  return Machines(backend, block, parameters).run();
}

}  // namespace hasten::algorithms
