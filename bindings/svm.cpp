#include "hasten/svm.hpp"

#include "arrays.hpp"

namespace hasten::bindings {
namespace {

auto to_python(SvmFit fit) {
  return std::tuple(to_numpy(std::move(fit.support)), to_numpy(std::move(fit.class_sizes)),
                    to_numpy(std::move(fit.coefficients)), to_numpy(std::move(fit.intercepts)),
                    to_numpy(std::move(fit.steps)), fit.converged, to_numpy(std::move(fit.slopes)),
                    to_numpy(std::move(fit.offsets)));
}

}  // namespace

void bind_svm(nb::module_& module) {
  nb::enum_<KernelKind>(module, "KernelKind")
      .value("linear", KernelKind::linear)
      .value("poly", KernelKind::polynomial)
      .value("rbf", KernelKind::rbf)
      .value("sigmoid", KernelKind::sigmoid)
      .value("precomputed", KernelKind::precomputed);
  nb::enum_<SvmOutput>(module, "SvmOutput")
      .value("decisions", SvmOutput::decisions)
      .value("winners", SvmOutput::winners)
      .value("standings", SvmOutput::standings)
      .value("probabilities", SvmOutput::probabilities);
  nb::class_<KernelFunction>(module, "KernelFunction")
      .def(nb::init<KernelKind, double, double, int>());
  nb::class_<SvmParameters>(module, "SvmParameters")
      .def(nb::init<KernelFunction, double, std::optional<double>, double, double,
                    std::optional<Index>, Index, bool, std::optional<std::uint32_t>>(),
           "kernel"_a, "cost"_a, "nu"_a.none(), "epsilon"_a, "tolerance"_a, "max_steps"_a.none(),
           "cache_bytes"_a, "shrinking"_a, "probability_seed"_a.none());

  module.def(
      "fit_svc",
      [](const Context& context, const BorrowedTable& X, const HostVector<std::int32_t>& labels,
         const HostVector<double>& class_weights, const OptionalDoubles& weights,
         const SvmParameters& parameters) {
        return to_python(released([&] {
          return fit_svc(context, X.checked(), span_of(labels), doubles_of(class_weights),
                         doubles_of(weights), parameters);
        }));
      },
      "context"_a, "X"_a, "labels"_a, "class_weights"_a, "weights"_a.none(), "parameters"_a);
  module.def(
      "fit_svr",
      [](const Context& context, const BorrowedTable& X, const HostVector<double>& targets,
         const OptionalDoubles& weights, const SvmParameters& parameters) {
        return to_python(released([&] {
          return fit_svr(context, X.checked(), doubles_of(targets), doubles_of(weights),
                         parameters);
        }));
      },
      "context"_a, "X"_a, "targets"_a, "weights"_a.none(), "parameters"_a);
  module.def(
      "fit_one_class",
      [](const Context& context, const BorrowedTable& X, const OptionalDoubles& weights,
         const SvmParameters& parameters) {
        return to_python(released(
            [&] { return fit_one_class(context, X.checked(), doubles_of(weights), parameters); }));
      },
      "context"_a, "X"_a, "weights"_a.none(), "parameters"_a);
  module.def(
      "predict_svm",
      [](const Context& context, const BorrowedTable& X, const KernelFunction& kernel,
         const BorrowedTable& vectors, const HostVector<Index>& support,
         const HostVector<Index>& class_sizes, const HostMatrix& coefficients,
         const HostVector<double>& intercepts, const OptionalDoubles& slopes,
         const OptionalDoubles& offsets, SvmOutput output) {
        const SvmModel model{kernel,
                             vectors.checked(),
                             span_of(support),
                             span_of(class_sizes),
                             view_of(Input(coefficients)),
                             doubles_of(intercepts),
                             doubles_of(slopes),
                             doubles_of(offsets)};
        return to_numpy(released([&] { return predict_svm(context, X.checked(), model, output); }));
      },
      "context"_a, "X"_a, "kernel"_a, "vectors"_a, "support"_a, "class_sizes"_a, "coefficients"_a,
      "intercepts"_a, "slopes"_a.none(), "offsets"_a.none(), "output"_a);
}

}  // namespace hasten::bindings
