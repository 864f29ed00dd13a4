#include "hasten/kmeans.hpp"

#include <nanobind/stl/function.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"

namespace hasten::bindings {
namespace {

using Observer = std::function<void(KMeansEvent::Kind, Index, double, double)>;
using Picker = std::function<std::vector<Index>(Result, Index)>;

auto fit(const Context& context, const BorrowedBlocks& rows, Index clusters, KMeansInit init,
         const std::optional<HostMatrix>& initial_centers, Index runs, Index max_iterations,
         double tolerance, const std::optional<Observer>& observer, const Picker& pick_farthest,
         RandomState& random, const Output& labels) {
  KMeansParameters parameters{clusters, init, runs, max_iterations, tolerance};
  if (initial_centers) parameters.initial_centers = view_of(Input(*initial_centers));
  if (observer) {
    parameters.observer = [&tell = *observer](const KMeansEvent& event) {
      tell(event.kind, event.iteration, event.value, event.tolerance);
    };
  }
  parameters.pick_farthest = [&](Doubles distances, Index count) {
    const nb::gil_scoped_acquire gil;
    return pick_farthest(to_numpy(std::vector(distances.begin(), distances.end())), count);
  };
  KMeansResult found = released(
      [&] { return fit_kmeans(context, rows.blocks, parameters, random, labels_of(labels)); });
  return std::tuple(to_numpy(std::move(found.centers)), found.inertia, found.iterations,
                    found.used_clusters, found.tolerance);
}

}  // namespace

void bind_kmeans(nb::module_& module) {
  using Kind = KMeansEvent::Kind;
  nb::enum_<KMeansInit>(module, "KMeansInit")
      .value("plus_plus", KMeansInit::plus_plus)
      .value("random", KMeansInit::random)
      .value("given", KMeansInit::given);
  nb::enum_<Kind>(module, "KMeansEvent")
      .value("seeded", Kind::seeded)
      .value("iterated", Kind::iterated)
      .value("labels_settled", Kind::labels_settled)
      .value("centers_settled", Kind::centers_settled);

  module.def("fit_kmeans", &fit, "context"_a, "rows"_a, "clusters"_a, "init"_a,
             "initial_centers"_a.none(), "runs"_a, "max_iterations"_a, "tolerance"_a,
             "observer"_a.none(), "pick_farthest"_a, "random"_a, "labels"_a.noconvert());

  module.def(
      "nearest_centers",
      [](const Context& context, const BorrowedTable& X, const Input& centers,
         const Output& labels) {
        released(
            [&] { nearest_centers(context, X.checked(), view_of(centers), labels_of(labels)); });
      },
      "context"_a, "X"_a, "centers"_a.noconvert(), "labels"_a.noconvert());

  module.def(
      "inertia",
      [](const Context& context, const BorrowedTable& X, const OptionalDoubles& weights,
         const Input& centers) {
        return released(
            [&] { return inertia(context, X.checked(), doubles_of(weights), view_of(centers)); });
      },
      "context"_a, "X"_a, "weights"_a.none(), "centers"_a.noconvert());

  module.def(
      "center_distances",
      [](const Context& context, const BorrowedTable& X, const Input& centers, const Output& out) {
        released([&] {
          center_distances(context, X.checked(), view_of(centers), mutable_view_of(out));
        });
      },
      "context"_a, "X"_a, "centers"_a.noconvert(), "out"_a.noconvert());
}

}  // namespace hasten::bindings
