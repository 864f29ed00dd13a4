#include "hasten/forest.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "hasten/errors.hpp"
#include "hasten/isolation.hpp"

namespace hasten::bindings {
namespace {

/// A row for each node.
using Bytes = nb::ndarray<const std::uint8_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Values = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;
using Sums = nb::ndarray<double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Targets = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
/// The bytes of each tree's nodes, and its values.
using Trees = std::vector<std::pair<Bytes, Values>>;

DecisionNodes nodes_of(const Bytes& bytes) {
  if (bytes.shape(1) < sizeof(DecisionNode))
    throw InvalidInput("the nodes are not laid out as scikit-learn's");
  return {bytes.data(), bytes.shape(0), bytes.shape(1) - sizeof(DecisionNode)};
}

MutableDenseView room_in(const Sums& out) {
  return row_major(out.data(), static_cast<Index>(out.shape(0)), static_cast<Index>(out.shape(1)));
}

class BorrowedTrees {
 public:
  BorrowedTrees(Trees trees, Index width, Refusal refusal) : owners_(std::move(trees)) {
    for (const auto& [bytes, values] : owners_)
      views_.push_back({nodes_of(bytes), {values.data(), values.size()}});
    forest_ = {views_, width, refusal};
  }
  BorrowedTrees(const BorrowedTrees&) = delete;
  BorrowedTrees& operator=(const BorrowedTrees&) = delete;
  ~BorrowedTrees() = default;

  [[nodiscard]] const FittedTrees& get() const { return forest_; }

 private:
  Trees owners_;
  std::vector<DecisionTreeView> views_;
  FittedTrees forest_;
};

auto to_python(DecisionTree tree) {
  auto* nodes = new std::vector<DecisionNode>(std::move(tree.nodes));
  const nb::capsule owner(
      nodes, [](void* own) noexcept { delete static_cast<std::vector<DecisionNode>*>(own); });
  return std::tuple(nb::ndarray<nb::numpy, std::uint8_t>(
                        nodes->data(), {nodes->size() * sizeof(DecisionNode)}, owner),
                    to_numpy(std::move(tree.values)), tree.depth);
}

TreeTargets targets_of(const Targets& y, const HostVector<Index>& classes,
                       const OptionalDoubles& weights) {
  return {
      {y.data(), y.size()}, static_cast<Index>(y.shape(1)), span_of(classes), doubles_of(weights)};
}

void bind_growing(nb::module_& module) {
  nb::enum_<Criterion>(module, "Criterion")
      .value("gini", Criterion::gini)
      .value("entropy", Criterion::entropy)
      .value("squared_error", Criterion::squared_error)
      .value("poisson", Criterion::poisson);
  nb::class_<TreeGrowth>(module, "TreeGrowth")
      .def(nb::init<Criterion, bool, Index, Index, Index, Index, Index, double, double, double,
                    std::vector<std::int8_t>, Index, bool, float, detail::Quirks>(),
           "criterion"_a, "draws_thresholds"_a, "max_features"_a, "max_depth"_a, "max_leaves"_a,
           "min_split_rows"_a, "min_leaf_rows"_a, "min_leaf_share"_a, "min_improvement"_a,
           "leaf_cost"_a, "monotone"_a, "bins"_a, "refuses_nan"_a, "resolution"_a, "quirks"_a);
  module.def(
      "grow_tree",
      [](const Context& context, const BorrowedTable& X, const Targets& y,
         const HostVector<Index>& classes, const OptionalDoubles& weights, const TreeGrowth& growth,
         std::uint32_t seed) {
        return to_python(released([&] {
          return grow_tree(context, X.checked(), targets_of(y, classes, weights), growth, seed);
        }));
      },
      "context"_a, "X"_a, "y"_a, "classes"_a, "weights"_a.none(), "growth"_a, "seed"_a);
  module.def(
      "grow_forest",
      [](const Context& context, const BorrowedTable& X, const Targets& y,
         const HostVector<Index>& classes, const OptionalDoubles& weights, const TreeGrowth& growth,
         Index draws, const OptionalDoubles& cumulative, bool balances,
         const HostVector<std::uint32_t>& seeds, const nb::callable& receive) {
        const WithoutGil release;
        grow_forest(context, X.checked(), targets_of(y, classes, weights), growth,
                    {draws, doubles_of(cumulative), balances}, span_of(seeds),
                    [&](Index number, DecisionTree tree) {
                      const WithGil acquire;
                      call_python(receive, number, to_python(std::move(tree)));
                    });
      },
      "context"_a, "X"_a, "y"_a, "classes"_a, "weights"_a.none(), "growth"_a, "draws"_a,
      "cumulative"_a.none(), "balances"_a, "seeds"_a, "receive"_a);
  module.def("pruning_path", [](const Context& context, const Bytes& nodes) {
    PruningPath path = released([&] { return pruning_path(context, nodes_of(nodes)); });
    return std::tuple(to_numpy(std::move(path.costs)), to_numpy(std::move(path.impurities)));
  });
}

}  // namespace

void bind_isolation(nb::module_& module) {
  module.def(
      "grow_isolation_forest",
      [](const Context& context, const BorrowedTable& X, const OptionalDoubles& y, Index rows,
         Index features, bool bootstrap, const OptionalDoubles& chances,
         const OptionalDoubles& weights, const TreeGrowth& growth,
         const HostVector<std::uint32_t>& seeds) {
        const IsolationSampling sampling{rows,
                                         features,
                                         bootstrap,
                                         doubles_of(chances),
                                         doubles_of(weights),
                                         growth.resolution,
                                         growth.quirks};
        std::vector<IsolationTree> forest = released([&] {
          return grow_isolation_forest(context, X.checked(), doubles_of(y), sampling,
                                       growth.max_depth, span_of(seeds));
        });
        nb::list grown;
        for (IsolationTree& own : forest)
          grown.append(std::tuple(to_numpy(std::move(own.features)), own.random_state,
                                  to_python(std::move(own.tree))));
        return grown;
      },
      "context"_a, "X"_a, "y"_a.none(), "rows"_a, "features"_a, "bootstrap"_a, "chances"_a.none(),
      "weights"_a.none(), "growth"_a, "seeds"_a);
  module.def("isolation_scores", [](const Context& context, const BorrowedTable& X,
                                    const std::vector<std::pair<HostVector<Index>, Bytes>>& trees,
                                    Index rows) {
    std::vector<IsolationTree> forest;
    forest.reserve(trees.size());
    for (const auto& [features, bytes] : trees) {
      const std::span<const Index> columns = span_of(features);
      const DecisionNodes nodes = nodes_of(bytes);
      IsolationTree& own = forest.emplace_back();
      own.features.assign(columns.begin(), columns.end());
      for (std::size_t at = 0; at < nodes.size(); ++at) own.tree.nodes.push_back(nodes[at]);
    }
    return to_numpy(
        released([&] { return isolation_scores(context, forest, {.rows = rows}, X.checked()); }));
  });
}

void bind_forest(nb::module_& module) {
  bind_growing(module);
  nb::enum_<Refusal>(module, "Refusal")
      .value("nothing", Refusal::nothing)
      .value("infinity", Refusal::infinity)
      .value("infinity_and_nan", Refusal::infinity_and_nan);
  nb::class_<BorrowedTrees>(module, "FittedTrees")
      .def(nb::init<Trees, Index, Refusal>())
      .def("average",
           [](const BorrowedTrees& self, const Context& context, const BorrowedTable& X,
              const Sums& out) {
             released([&] { average_leaves(context, self.get(), X.checked(), room_in(out)); });
           })
      .def("sum",
           [](const BorrowedTrees& self, const Context& context, const BorrowedTable& X,
              const Sums& out) {
             released([&] { sum_leaves(context, self.get(), X.checked(), room_in(out)); });
           })
      .def(
          "average_out_of_bag",
          [](const BorrowedTrees& self, const Context& context, const BorrowedTable& X, Index draws,
             const OptionalDoubles& cumulative, const HostVector<std::uint32_t>& seeds,
             const Sums& out) {
            return released([&] {
              return average_out_of_bag(context, self.get(), X.checked(),
                                        {draws, doubles_of(cumulative)}, span_of(seeds),
                                        room_in(out));
            });
          },
          "context"_a, "X"_a, "draws"_a, "cumulative"_a.none(), "seeds"_a, "out"_a)
      .def("find_leaves",
           [](const BorrowedTrees& self, const Context& context, const BorrowedTable& X,
              const nb::ndarray<Index, nb::c_contig, nb::device::cpu>& out) {
             released(
                 [&] { find_leaves(context, self.get(), X.checked(), {out.data(), out.size()}); });
           })
      .def("paths", [](const BorrowedTrees& self, const Context& context, const BorrowedTable& X) {
        DecisionPaths paths =
            released([&] { return decision_paths(context, self.get(), X.checked()); });
        return std::tuple(to_numpy(std::move(paths.offsets)), to_numpy(std::move(paths.nodes)));
      });
}

}  // namespace hasten::bindings
