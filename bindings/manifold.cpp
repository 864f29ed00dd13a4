#include "arrays.hpp"
#include "hasten/hierarchy.hpp"
#include "hasten/tsne.hpp"

namespace hasten::bindings {
namespace {

template <class T>
std::vector<T> copy_of(const HostVector<T>& values) {
  return {values.data(), values.data() + values.size()};
}

void bind_hierarchy(nb::module_& module) {
  module.def(
      "reachability_tree",
      [](const Context& context, const BorrowedTable& X, const Distance& metric, Index min_samples,
         double alpha, bool as_matrix) {
        SpanningTree tree = released([&] {
          return reachability_tree(context, {X.checked(), metric}, {min_samples, alpha, as_matrix});
        });
        return std::tuple(to_numpy(std::move(tree.sources)), to_numpy(std::move(tree.targets)),
                          to_numpy(std::move(tree.weights)));
      },
      "context"_a, "X"_a, "metric"_a, "min_samples"_a, "alpha"_a, "as_matrix"_a);
  module.def(
      "cluster_hierarchy",
      [](const Context& context, const HostVector<Index>& sources, const HostVector<Index>& targets,
         const HostVector<double>& weights, Index least_size, Index most_size, double epsilon,
         bool takes_leaves, bool allows_one) {
        Hierarchy found = released([&] {
          return cluster_hierarchy(context, {copy_of(sources), copy_of(targets), copy_of(weights)},
                                   {least_size, most_size, epsilon, takes_leaves, allows_one});
        });
        Linkage& linkage = found.linkage;
        return std::tuple(to_numpy(std::move(linkage.left)), to_numpy(std::move(linkage.right)),
                          to_numpy(std::move(linkage.sizes)), to_numpy(std::move(found.labels)),
                          to_numpy(std::move(found.probabilities)));
      },
      "context"_a, "sources"_a, "targets"_a, "weights"_a, "least_size"_a, "most_size"_a,
      "epsilon"_a, "takes_leaves"_a, "allows_one"_a);
  module.def(
      "medoids",
      [](const Context& context, const BorrowedTable& X, const Distance& metric,
         const HostVector<Index>& offsets, const HostVector<double>& weights) {
        return to_numpy(released([&] {
          return medoids(context, {X.checked(), metric}, span_of(offsets), doubles_of(weights));
        }));
      },
      "context"_a, "X"_a, "metric"_a, "offsets"_a, "weights"_a);
}

void bind_tsne(nb::module_& module) {
  nb::class_<Affinities>(module, "Affinities").def_prop_ro("mean_sigma", &Affinities::mean_sigma);
  module.def(
      "affinities_of_neighbors",
      [](const Context& context, Index rows, const HostVector<Index>& neighbors,
         const HostVector<double>& distances, double perplexity) {
        return released([&] {
          return Affinities(context, rows, span_of(neighbors), doubles_of(distances), perplexity);
        });
      },
      "context"_a, "rows"_a, "neighbors"_a, "distances"_a, "perplexity"_a);
  module.def(
      "affinities_of_pairs",
      [](const Context& context, const BorrowedTable& X, const Distance& metric,
         double perplexity) {
        return released([&] { return Affinities(context, {X.checked(), metric}, perplexity); });
      },
      "context"_a, "X"_a, "metric"_a, "perplexity"_a);

  nb::enum_<DescentEnd>(module, "DescentEnd")
      .value("last_iteration", DescentEnd::last_iteration)
      .value("no_progress", DescentEnd::no_progress)
      .value("small_gradient", DescentEnd::small_gradient);
  module.def(
      "descend",
      [](const Context& context, const Affinities& affinities, const HostMatrix& start, Index first,
         Index end, double exaggeration, double momentum, double learning_rate, double angle,
         Index check_every, Index patience, double least_norm,
         const std::optional<nb::callable>& observer) {
        DescentSchedule schedule{first, end,         exaggeration, momentum,  learning_rate,
                                 angle, check_every, patience,     least_norm};
        if (observer) {
          schedule.on_check = [&tell = *observer](const DescentState& state) {
            const WithGil gil;
            call_python(tell, state.iteration, state.divergence, state.gradient_norm);
          };
        }
        const DenseView view = view_of(Input(start));
        Descended found = released([&] { return descend(context, affinities, view, schedule); });
        return std::tuple(to_numpy(std::move(found.places)), found.last.iteration,
                          found.last.divergence, found.last.gradient_norm, found.end);
      },
      "context"_a, "affinities"_a, "start"_a, "first"_a, "end"_a, "exaggeration"_a, "momentum"_a,
      "learning_rate"_a, "angle"_a, "check_every"_a, "patience"_a, "least_norm"_a,
      "observer"_a.none());
}

}  // namespace

void bind_manifold(nb::module_& module) {
  bind_hierarchy(module);
  bind_tsne(module);
}

}  // namespace hasten::bindings
