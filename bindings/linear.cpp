#include "hasten/linear.hpp"

#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "hasten/errors.hpp"
#include "hasten/linear_paths.hpp"
#include "hasten/linear_svm.hpp"

namespace hasten::bindings {
namespace {

using OptionalMatrix = std::optional<HostMatrix>;

DenseView view_or_empty(const OptionalMatrix& matrix) {
  return matrix ? view_of(Input(*matrix)) : DenseView{};
}

auto to_python(LinearFit fit) {
  return std::tuple(to_numpy(std::move(fit.coefficients)), to_numpy(std::move(fit.intercepts)),
                    std::move(fit.iterations), fit.stop);
}

auto to_python(ElasticNetFit found) {
  return std::tuple_cat(
      to_python(std::move(found.fit)),
      std::tuple(to_numpy(std::move(found.gaps)), to_numpy(std::move(found.allowed_gaps))));
}

auto least_squares(const Context& context, const BorrowedBlocks& rows,
                   const OptionalDoubles& penalties, bool fits_intercept, bool positive,
                   LeastSquaresSolver solver, double cutoff, bool finds_singular_values,
                   double tolerance, Index iteration_limit) {
  const LeastSquaresParameters parameters{
      doubles_of(penalties), fits_intercept, positive,       solver, cutoff,
      finds_singular_values, tolerance,      iteration_limit};
  auto found = released([&] { return fit_least_squares(context, rows.blocks, parameters); });
  return std::tuple_cat(
      to_python(std::move(found.fit)),
      std::tuple(to_numpy(std::move(found.singular_values)), found.rank, found.is_singular));
}

auto elastic_net(const Context& context, const BorrowedBlocks& rows, bool is_transposed, double l1,
                 double l2, bool fits_intercept, bool positive, double tolerance,
                 Index iteration_limit, const std::vector<std::uint32_t>& seeds,
                 const OptionalMatrix& start, const OptionalMatrix& gram, bool screens,
                 bool checks_start, const detail::Quirks& quirks) {
  const ElasticNetParameters parameters{l1,
                                        l2,
                                        fits_intercept,
                                        positive,
                                        tolerance,
                                        iteration_limit,
                                        seeds,
                                        view_or_empty(start),
                                        view_or_empty(gram),
                                        screens,
                                        checks_start,
                                        quirks};
  return to_python(
      released([&] { return fit_elastic_net(context, rows.blocks, parameters, is_transposed); }));
}

auto logistic(const Context& context, const BorrowedBlocks& rows, Index classes, double l1,
              double l2, bool fits_intercept, double intercept_scaling, LogisticSolver solver,
              double tolerance, Index iteration_limit, const OptionalMatrix& start,
              const std::optional<std::function<void(Result)>>& observer) {
  LogisticParameters parameters{classes,
                                l1,
                                l2,
                                fits_intercept,
                                intercept_scaling,
                                solver,
                                tolerance,
                                iteration_limit,
                                view_or_empty(start)};
  if (observer) {
    parameters.on_iteration = [&tell = *observer](const Matrix& iterate) {
      const WithGil gil;
      tell(to_numpy(iterate));
    };
  }
  return to_python(released([&] { return fit_logistic(context, rows.blocks, parameters); }));
}

using HostDoubles = HostVector<double>;
using BorrowedFolds = std::vector<std::tuple<HostVector<Index>, HostVector<Index>>>;

const Block& only_block(const BorrowedBlocks& rows) {
  if (rows.blocks.size() != 1) throw InvalidInput("all rows must be in one block");
  return rows.blocks.front();
}

std::vector<Fold> folds_of(const BorrowedFolds& borrowed) {
  std::vector<Fold> folds;
  for (const auto& [train, test] : borrowed) folds.push_back({span_of(train), span_of(test)});
  return folds;
}

/// The fields of `ElasticNetPathParameters`.
using PathOptions = std::tuple<HostDoubles, bool, HostDoubles, bool, bool, double, Index, bool,
                               std::vector<std::uint32_t>, bool, detail::Quirks>;

ElasticNetPathParameters path_parameters(const PathOptions& options) {
  const auto& [strengths, are_relative, shares, fits_intercept, positive, tolerance, limit, screens,
               seeds, checks_start, quirks] = options;
  return {doubles_of(strengths),
          are_relative,
          doubles_of(shares),
          fits_intercept,
          positive,
          tolerance,
          limit,
          screens,
          seeds,
          checks_start,
          quirks};
}

auto elastic_net_path(const Context& context, const BorrowedBlocks& rows, bool is_transposed,
                      const PathOptions& options, const OptionalMatrix& start,
                      const OptionalMatrix& gram, const OptionalMatrix& correlations) {
  const PathHints hints{view_or_empty(start), view_or_empty(gram), view_or_empty(correlations)};
  auto found = released([&] {
    return fit_elastic_net_path(context, only_block(rows), path_parameters(options), hints,
                                is_transposed);
  });
  return std::tuple_cat(to_python(std::move(found.fits)),
                        std::tuple(to_numpy(std::move(found.strengths))));
}

auto elastic_net_choice(const Context& context, const BorrowedBlocks& rows, bool is_transposed,
                        const PathOptions& options, const BorrowedFolds& folds) {
  auto found = released([&] {
    return choose_elastic_net(context, only_block(rows), folds_of(folds), path_parameters(options),
                              is_transposed);
  });
  return std::tuple_cat(to_python(std::move(found.fits)),
                        std::tuple(to_numpy(std::move(found.strengths)),
                                   to_numpy(std::move(found.errors)), found.best));
}

auto ridge_choice(const Context& context, const BorrowedBlocks& rows, const HostDoubles& penalties,
                  bool fits_intercept, bool per_target,
                  const std::optional<std::function<std::vector<double>(Index, Result)>>& judge) {
  LeaveOneOutParameters parameters{doubles_of(penalties), fits_intercept, per_target};
  if (judge) {
    parameters.judge = [&ask = *judge](Index candidate, const DenseView& residuals) {
      const WithGil gil;
      return ask(candidate, to_numpy(Matrix(residuals)));
    };
  }
  auto found = released([&] { return choose_ridge(context, only_block(rows), parameters); });
  return std::tuple_cat(to_python(std::move(found.fit)),
                        std::tuple(std::move(found.best), to_numpy(std::move(found.scores))));
}

Result ridge_scores(const Context& context, const BorrowedBlocks& rows, const BorrowedFolds& folds,
                    const HostDoubles& penalties, bool fits_intercept) {
  return to_numpy(released([&] {
    return score_ridge_folds(context, only_block(rows), folds_of(folds), doubles_of(penalties),
                             fits_intercept);
  }));
}

auto logistic_paths(const Context& context, const BorrowedBlocks& rows, const BorrowedFolds& folds,
                    Index classes, bool fits_intercept, double intercept_scaling,
                    LogisticSolver solver, Index iteration_limit, const HostDoubles& strengths,
                    const HostDoubles& l1_shares, const HostDoubles& tolerances, HeldOutScore score,
                    const OptionalDoubles& score_weights) {
  const LogisticPathParameters parameters{
      {classes, 0, 0, fits_intercept, intercept_scaling, solver, 0, iteration_limit},
      doubles_of(strengths),
      doubles_of(l1_shares),
      doubles_of(tolerances),
      score,
      doubles_of(score_weights)};
  auto found = released(
      [&] { return fit_logistic_paths(context, only_block(rows), folds_of(folds), parameters); });
  return std::tuple(to_numpy(std::move(found.parameters)), std::move(found.iterations),
                    std::move(found.stops), to_numpy(std::move(found.scores)));
}

auto linear_svm(const Context& context, const BorrowedBlocks& rows, Index classes,
                const OptionalDoubles& class_weights, double cost, double epsilon, bool is_squared,
                bool has_l1, bool is_dual, bool is_joint, double intercept_scaling,
                double tolerance, Index iteration_limit, std::uint32_t seed) {
  const LinearSvmParameters parameters{
      classes,  doubles_of(class_weights), cost,      epsilon,         is_squared, has_l1, is_dual,
      is_joint, intercept_scaling,         tolerance, iteration_limit, seed};
  return to_python(released([&] { return fit_linear_svm(context, only_block(rows), parameters); }));
}

}  // namespace

void bind_linear(nb::module_& module) {
  nb::enum_<Stop>(module, "Stop")
      .value("converged", Stop::converged)
      .value("iteration_limit", Stop::iteration_limit)
      .value("evaluation_limit", Stop::evaluation_limit)
      .value("stalled", Stop::stalled);
  nb::enum_<LeastSquaresSolver>(module, "LeastSquaresSolver")
      .value("direct", LeastSquaresSolver::direct)
      .value("lsqr", LeastSquaresSolver::lsqr)
      .value("conjugate_gradient", LeastSquaresSolver::conjugate_gradient);
  nb::enum_<LogisticSolver>(module, "LogisticSolver")
      .value("lbfgs", LogisticSolver::lbfgs)
      .value("largest_gradient", LogisticSolver::largest_gradient)
      .value("relative_gradient", LogisticSolver::relative_gradient)
      .value("relative_step", LogisticSolver::relative_step);
  nb::enum_<HeldOutScore>(module, "HeldOutScore")
      .value("none", HeldOutScore::none)
      .value("accuracy", HeldOutScore::accuracy)
      .value("minus_log_loss", HeldOutScore::minus_log_loss);

  module.def("fit_least_squares", &least_squares, "context"_a, "rows"_a, "penalties"_a.none(),
             "fits_intercept"_a, "positive"_a, "solver"_a, "cutoff"_a, "finds_singular_values"_a,
             "tolerance"_a, "iteration_limit"_a);
  module.def("fit_elastic_net", &elastic_net, "context"_a, "rows"_a, "is_transposed"_a, "l1"_a,
             "l2"_a, "fits_intercept"_a, "positive"_a, "tolerance"_a, "iteration_limit"_a,
             "seeds"_a, "start"_a.none(), "gram"_a.none(), "screens"_a, "checks_start"_a,
             "quirks"_a);
  module.def("fit_logistic", &logistic, "context"_a, "rows"_a, "classes"_a, "l1"_a, "l2"_a,
             "fits_intercept"_a, "intercept_scaling"_a, "solver"_a, "tolerance"_a,
             "iteration_limit"_a, "start"_a.none(), "observer"_a.none());
  module.def("fit_elastic_net_path", &elastic_net_path, "context"_a, "rows"_a, "is_transposed"_a,
             "options"_a, "start"_a.none(), "gram"_a.none(), "correlations"_a.none());
  module.def("choose_elastic_net", &elastic_net_choice, "context"_a, "rows"_a, "is_transposed"_a,
             "options"_a, "folds"_a);
  module.def("choose_ridge", &ridge_choice, "context"_a, "rows"_a, "penalties"_a,
             "fits_intercept"_a, "per_target"_a, "judge"_a.none());
  module.def("score_ridge_folds", &ridge_scores, "context"_a, "rows"_a, "folds"_a, "penalties"_a,
             "fits_intercept"_a);
  module.def("fit_logistic_paths", &logistic_paths, "context"_a, "rows"_a, "folds"_a, "classes"_a,
             "fits_intercept"_a, "intercept_scaling"_a, "solver"_a, "iteration_limit"_a,
             "strengths"_a, "l1_shares"_a, "tolerances"_a, "score"_a, "score_weights"_a.none());
  module.def("fit_linear_svm", &linear_svm, "context"_a, "rows"_a, "classes"_a,
             "class_weights"_a.none(), "cost"_a, "epsilon"_a, "is_squared"_a, "has_l1"_a,
             "is_dual"_a, "is_joint"_a, "intercept_scaling"_a, "tolerance"_a, "iteration_limit"_a,
             "seed"_a);
}

}  // namespace hasten::bindings
