#include "algorithms/forest/forest.hpp"

#include <cmath>

#include "api/forest_checks.hpp"
#include "api/session.hpp"
#include "hasten/random.hpp"
#include "kernels/boosting.hpp"

namespace hasten {
namespace {

void require_targets(const TreeTargets& targets, Criterion criterion, Index rows) {
  constexpr Index most_values = Index{1} << 24;
  const Index outputs = targets.outputs;
  require(outputs > 0 && outputs <= most_values, "there must be from one to 2^24 outputs");
  require_size(targets.values, rows * outputs, "y");
  require_weights(targets.weights, rows);
  require(std::ranges::all_of(targets.weights,
                              [](double w) { return w == 0 || (w >= 1e-50 && w <= 1e50); }),
          "each weight must be zero, or from 1e-50 to 1e50");
  require(std::ssize(targets.classes) == (has_classes(criterion) ? outputs : 0),
          "a criterion for classes, and no other, needs their number for each output");
  if (!has_classes(criterion)) {
    require_finite(largest_magnitude(targets.values) <= 1e80);
    require(criterion != Criterion::poisson || std::ranges::min(targets.values) >= 0,
            "the Poisson criterion needs targets that are not negative");
    return;
  }
  for (Index k = 0; k < outputs; ++k) {
    require(targets.classes[k] <= most_values / outputs,
            "the classes, times the outputs, are more than 2^24");
    const auto classes = static_cast<double>(targets.classes[k]);
    for (Index row = 0; row < rows; ++row) {
      const double label = targets.values[row * outputs + k];
      require(label >= 0 && label < classes && label == static_cast<std::int32_t>(label),
              "a class number is out of range");
    }
  }
}

void require_growth(const TreeGrowth& growth, const TreeTargets& targets, Index columns) {
  require(columns < Index{1} << 31, "there must be fewer than 2^31 columns");
  require(growth.max_features > 0 && growth.max_depth > 0 && growth.min_leaf_rows > 0 &&
              growth.min_split_rows > 1 && growth.max_leaves >= 0,
          "a limit on the size of a tree or of its nodes is too low");
  require(growth.min_leaf_share >= 0 && growth.min_improvement >= 0 && growth.leaf_cost >= 0,
          "the least share, the least improvement and the cost of a leaf must not be negative");
  require(growth.resolution >= 0 && std::isfinite(growth.resolution),
          "the resolution must be finite, and not negative");
  require(growth.bins == 0 || (growth.bins >= 2 && growth.bins <= most_bins),
          "there must be from 2 to 65535 bins");
  if (growth.monotone.empty()) return;
  require(std::ssize(growth.monotone) == columns,
          "there must be a constraint for each feature, or none");
  require(targets.outputs == 1 && (targets.classes.empty() || targets.classes[0] <= 2),
          "monotone constraints need one output, of at most two classes");
}

void grow(const Context& context, const Table& X, const TreeTargets& targets,
          const TreeGrowth& growth, const Bootstrap& bootstrap,
          std::span<const algorithms::TreeSeeds> seeds, const ReceiveTree& receive) {
  require_bootstrap(bootstrap, X.rows());
  require_targets(targets, growth.criterion, X.rows());
  require_growth(growth, targets, X.columns());
  require(!bootstrap.balances_classes || !targets.classes.empty(),
          "there are no classes to balance");
  if (growth.bins == 0 && !context.device.is_host())
    throw Unsupported(
        "exact trees grow on the CPU; with the setting forest_bins, forests grow on a GPU");
  Session session(context);
  Backend& backend = session.backend();
  const Table input = session.input(X);
  as_non_finite([&] { backend.boosting->require_no_infinity(input); });
  require_finite(!(X.is_sparse() || growth.refuses_nan) ||
                 backend.statistics->all_finite(input, false));
  if (!seeds.empty())
    algorithms::grow_trees(backend, open_backend, input, targets, growth, bootstrap, seeds,
                           receive);
}

}  // namespace

DecisionTree grow_tree(const Context& context, const Table& X, const TreeTargets& targets,
                       const TreeGrowth& growth, std::uint32_t seed) {
  const algorithms::TreeSeeds seeds[] = {{0, seed}};
  DecisionTree grown;
  grow(context, X, targets, growth, {}, seeds,
       [&](Index, DecisionTree tree) { grown = std::move(tree); });
  return grown;
}

void grow_forest(const Context& context, const Table& X, const TreeTargets& targets,
                 const TreeGrowth& growth, const Bootstrap& bootstrap,
                 std::span<const std::uint32_t> seeds, const ReceiveTree& receive) {
  std::vector<algorithms::TreeSeeds> both(seeds.size());
  std::ranges::transform(seeds, both.begin(), [](std::uint32_t seed) {
    return algorithms::TreeSeeds{seed,
                                 static_cast<std::uint32_t>(RandomState(seed).below(0x7fffffff))};
  });
  grow(context, X, targets, growth, bootstrap, both, receive);
}

}  // namespace hasten
