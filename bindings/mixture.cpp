#include "hasten/mixture.hpp"

#include "arrays.hpp"

namespace hasten::bindings {
namespace {

using MixtureObserver = std::function<void(MixtureEvent::Kind, Index, double)>;
using Picker = std::function<std::vector<Index>(Result, Index)>;
using OptionalMatrix = std::optional<HostMatrix>;
using Parts = std::tuple<CovarianceType, OptionalDoubles, OptionalMatrix, OptionalMatrix>;
using Fitted = std::tuple<Result, Result, Result, Result, Result, bool>;

MixtureView model_of(const Parts& parts) {
  const auto& [type, weights, means, factors] = parts;
  return {type, doubles_of(weights), means ? view_of(Input(*means)) : DenseView{},
          factors ? view_of(Input(*factors)) : DenseView{}};
}

std::optional<Fitted> fit_components(const Context& context, const BorrowedTable& X,
                                     Index components, const Parts& start, MixtureInit init,
                                     Index runs, Index max_iterations, double tolerance,
                                     double regularization, double earlier_bound,
                                     const MixtureObserver& observer, const Picker& pick_farthest,
                                     RandomState& random) {
  MixtureParameters parameters{components,     model_of(start), init,           runs,
                               max_iterations, tolerance,       regularization, earlier_bound};
  parameters.observer = [&](const MixtureEvent& event) {
    observer(event.kind, event.number, event.value);
  };
  parameters.pick_farthest = [&](Doubles distances, Index count) {
    const WithGil gil;
    return pick_farthest(to_numpy(std::vector(distances.begin(), distances.end())), count);
  };
  MixtureResult found;
  try {
    found = released([&] { return fit_mixture(context, X.checked(), parameters, random); });
  } catch (const SingularCovariance&) {
    return {};
  }
  Mixture& model = found.model;
  return Fitted(to_numpy(std::move(model.weights)), to_numpy(std::move(model.means)),
                to_numpy(std::move(model.covariances)), to_numpy(std::move(model.factors)),
                to_numpy(std::move(found.lower_bounds)), found.converged);
}

template <auto Predict, auto ViewOf>
void predict(const Context& context, const Parts& parts, const BorrowedTable& X,
             const Output& out) {
  const MixtureView model = model_of(parts);
  released([&] { Predict(context, model, X.checked(), ViewOf(out)); });
}

}  // namespace

void bind_mixture(nb::module_& module) {
  using Kind = MixtureEvent::Kind;
  nb::enum_<CovarianceType>(module, "CovarianceType")
      .value("full", CovarianceType::full)
      .value("tied", CovarianceType::tied)
      .value("diag", CovarianceType::diagonal)
      .value("spherical", CovarianceType::spherical);
  nb::enum_<MixtureInit>(module, "MixtureInit")
      .value("kmeans", MixtureInit::kmeans)
      .value("random", MixtureInit::random)
      .value("random_rows", MixtureInit::random_rows)
      .value("plus_plus", MixtureInit::plus_plus);
  nb::enum_<Kind>(module, "MixtureEvent")
      .value("began", Kind::began)
      .value("clustered", Kind::clustered)
      .value("iterated", Kind::iterated)
      .value("converged", Kind::converged)
      .value("stopped", Kind::stopped);

  module.def("fit_mixture", &fit_components);
  const auto add = [&](const char* name, auto function) {
    module.def(name, function, "context"_a, "model"_a, "X"_a, "out"_a.noconvert());
  };
  add("mixture_log_densities", &predict<mixture_log_densities, mutable_view_of>);
  add("mixture_probabilities", &predict<mixture_probabilities, mutable_view_of>);
  add("mixture_labels", &predict<mixture_labels, labels_of>);
}

}  // namespace hasten::bindings
