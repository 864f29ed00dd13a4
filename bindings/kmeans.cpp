#include "hasten/kmeans.hpp"

#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "hasten/mini_batch_kmeans.hpp"

namespace hasten::bindings {
namespace {

using KMeansObserver = std::function<void(KMeansEvent::Kind, Index, double, double)>;
using Picker = std::function<std::vector<Index>(Result, Index)>;

auto fit_centers(const Context& context, const BorrowedBlocks& rows, Index clusters,
                 KMeansInit init, const std::optional<HostMatrix>& initial_centers, Index runs,
                 Index max_iterations, double tolerance,
                 const std::optional<KMeansObserver>& observer, const Picker& pick_farthest,
                 RandomState& random, const Output& labels) {
  KMeansParameters parameters{clusters, init, runs, max_iterations, tolerance};
  if (initial_centers) parameters.initial_centers = view_of(Input(*initial_centers));
  if (observer) {
    parameters.observer = [&tell = *observer](const KMeansEvent& event) {
      tell(event.kind, event.iteration, event.value, event.tolerance);
    };
  }
  parameters.pick_farthest = [&](Doubles distances, Index count) {
    const WithGil gil;
    return pick_farthest(to_numpy(std::vector(distances.begin(), distances.end())), count);
  };
  KMeansResult found = released(
      [&] { return fit_kmeans(context, rows.blocks, parameters, random, labels_of(labels)); });
  return std::tuple(to_numpy(std::move(found.centers)), found.inertia, found.iterations,
                    found.used_clusters, found.tolerance);
}

using StepObserver =
    std::function<void(MiniBatchEvent::Kind, Index, double, std::optional<double>)>;
using Sorter = std::function<std::vector<Index>(Result)>;
using MutableValues = nb::ndarray<double, nb::c_contig, nb::device::cpu>;

/// With `max_steps` a whole fit, and without it one step.
auto mini_batches(const Context& context, const BorrowedTable& X, const OptionalDoubles& weights,
                  KMeansInit init, const std::optional<HostMatrix>& initial_centers, Index seedings,
                  Index seeding_rows, Index batch_rows, double reassignment_ratio, double tolerance,
                  std::optional<Index> max_steps, std::optional<Index> patience,
                  const OptionalDoubles& chances, const detail::Quirks& quirks,
                  const std::optional<StepObserver>& observer, const Sorter& order_by_count,
                  RandomState& random, const MutableValues& centers, const MutableValues& counts,
                  Index rows_since_reassignment, const Output& labels) {
  MiniBatchParameters parameters{
      init,       initial_centers ? view_of(Input(*initial_centers)) : DenseView{},
      seedings,   seeding_rows,
      batch_rows, reassignment_ratio,
      tolerance,  max_steps.value_or(1),
      patience,   doubles_of(chances)};
  parameters.quirks = quirks;
  if (observer) {
    parameters.observer = [&tell = *observer](const MiniBatchEvent& event) {
      tell(event.kind, event.number, event.value, event.average);
    };
  }
  parameters.order_by_count = [&](Doubles values) {
    const WithGil gil;
    return order_by_count(to_numpy(std::vector(values.begin(), values.end())));
  };
  MiniBatchModel model{
      {centers.data(), centers.size()}, {counts.data(), counts.size()}, rows_since_reassignment};
  const MiniBatchResult found = released([&] {
    return (max_steps ? fit_mini_batches : update_mini_batches)(
        context, X.checked(), doubles_of(weights), parameters, random, model, labels_of(labels));
  });
  return std::tuple(model.rows_since_reassignment, found.tolerance, found.inertia, found.steps,
                    found.stalled_steps, found.average, found.lowest_average);
}

void bind_mini_batches(nb::module_& module) {
  using Kind = MiniBatchEvent::Kind;
  nb::enum_<Kind>(module, "MiniBatchEvent")
      .value("began", Kind::began)
      .value("seeded", Kind::seeded)
      .value("reassigned", Kind::reassigned)
      .value("stepped", Kind::stepped)
      .value("centers_settled", Kind::centers_settled)
      .value("stalled", Kind::stalled);
  module.def("mini_batches", &mini_batches, "context"_a, "X"_a, "weights"_a.none(), "init"_a,
             "initial_centers"_a.none(), "seedings"_a, "seeding_rows"_a, "batch_rows"_a,
             "reassignment_ratio"_a, "tolerance"_a, "max_steps"_a.none(), "patience"_a.none(),
             "chances"_a.none(), "quirks"_a, "observer"_a.none(), "order_by_count"_a, "random"_a,
             "centers"_a.noconvert(), "counts"_a.noconvert(), "rows_since_reassignment"_a,
             "labels"_a.noconvert());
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

  bind_mini_batches(module);
  module.def("fit_kmeans", &fit_centers, "context"_a, "rows"_a, "clusters"_a, "init"_a,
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
