#include "hasten/linear.hpp"

#include <nanobind/stl/function.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"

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
                 const OptionalMatrix& start, const OptionalMatrix& gram) {
  const ElasticNetParameters parameters{l1,
                                        l2,
                                        fits_intercept,
                                        positive,
                                        tolerance,
                                        iteration_limit,
                                        seeds,
                                        view_or_empty(start),
                                        view_or_empty(gram)};
  auto found =
      released([&] { return fit_elastic_net(context, rows.blocks, parameters, is_transposed); });
  return std::tuple_cat(
      to_python(std::move(found.fit)),
      std::tuple(to_numpy(std::move(found.gaps)), to_numpy(std::move(found.allowed_gaps))));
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
      const nb::gil_scoped_acquire gil;
      tell(to_numpy(iterate));
    };
  }
  return to_python(released([&] { return fit_logistic(context, rows.blocks, parameters); }));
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

  module.def("fit_least_squares", &least_squares, "context"_a, "rows"_a, "penalties"_a.none(),
             "fits_intercept"_a, "positive"_a, "solver"_a, "cutoff"_a, "finds_singular_values"_a,
             "tolerance"_a, "iteration_limit"_a);
  module.def("fit_elastic_net", &elastic_net, "context"_a, "rows"_a, "is_transposed"_a, "l1"_a,
             "l2"_a, "fits_intercept"_a, "positive"_a, "tolerance"_a, "iteration_limit"_a,
             "seeds"_a, "start"_a.none(), "gram"_a.none());
  module.def("fit_logistic", &logistic, "context"_a, "rows"_a, "classes"_a, "l1"_a, "l2"_a,
             "fits_intercept"_a, "intercept_scaling"_a, "solver"_a, "tolerance"_a,
             "iteration_limit"_a, "start"_a.none(), "observer"_a.none());
}

}  // namespace hasten::bindings
