#include "hasten/isolation.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "algorithms/forest/subsample.hpp"
#include "api/checks.hpp"
#include "api/session.hpp"
#include "hasten/random.hpp"

namespace hasten {
namespace {

void require_sampling(const IsolationSampling& sampling, const Table& X) {
  constexpr Index limit = Index{1} << 31;
  require(X.rows() > 0 && X.columns() < limit, "X must have a row, and fewer than 2^31 columns");
  require(sampling.features > 0 && sampling.features <= X.columns(),
          "a tree must draw from one feature to all");
  require(sampling.rows > 0 && sampling.rows < limit, "a tree must draw from one to 2^31 - 1 rows");
  require_weights(sampling.weights, X.rows());
  require_weights(sampling.chances, X.rows());
  require(std::ranges::all_of(sampling.chances,
                              [](double chance) { return chance >= 0 && chance <= 1; }),
          "each chance must be from zero to one");
  const Index possible = X.rows() - std::ranges::count(sampling.chances, 0.0);
  require(possible >= (sampling.bootstrap ? 1 : sampling.rows), "there are too few rows to draw");
}

std::uint32_t next_seed(std::uint32_t seed) {
  return static_cast<std::uint32_t>(RandomState(seed).below(0x7fffffff));
}

/// The mean depth of a failed search in a binary tree of so many rows.
double usual_depth(Index rows) {
  const auto others = static_cast<double>(rows - 1);
  if (rows <= 2) return std::max(others, 0.0);
  return 2 * (std::log(others) + std::numbers::egamma) - 2 * others / (others + 1);
}

/// The same tree over X's columns, whose values are the lengths of the paths that end in each node.
DecisionTree with_lengths(const IsolationTree& member, Index columns) {
  DecisionTree tree{member.tree.nodes, std::vector<double>(member.tree.nodes.size())};
  const Index size = std::ssize(tree.nodes);
  const Index features = std::ssize(member.features);
  for (Index at = 0; at < size; ++at) {
    DecisionNode& node = tree.nodes[at];
    if (node.left != -1) {
      require(std::min(node.left, node.right) > at && std::max(node.left, node.right) < size &&
                  node.feature >= 0 && node.feature < features,
              "an isolation tree is corrupt");
      tree.values[node.left] = tree.values[node.right] = tree.values[at] + 1;
      if (features != columns) node.feature = member.features[node.feature];
    }
    tree.values[at] += usual_depth(node.rows);
  }
  return tree;
}

}  // namespace

std::vector<IsolationTree> grow_isolation_forest(const Context& context, const Table& given,
                                                 Doubles targets, const IsolationSampling& sampling,
                                                 Index max_depth,
                                                 std::span<const std::uint32_t> seeds) {
  const Table X = readable(context, given);
  require_sampling(sampling, X);
  // A node whose targets are equal would not be split.
  std::vector<double> distinct(targets.empty() ? X.rows() : 0);
  std::iota(distinct.begin(), distinct.end(), 0.0);
  if (targets.empty()) targets = distinct;
  require_size(targets, X.rows(), "y");
  const TreeGrowth growth{.criterion = Criterion::squared_error,
                          .draws_thresholds = true,
                          .max_features = 1,
                          .max_depth = max_depth,
                          .resolution = sampling.resolution,
                          .quirks = sampling.quirks};
  std::vector<IsolationTree> forest(seeds.size());
  parallel_for(
      context, chunks_by_cost(std::ssize(seeds), 256 * sampling.rows), [&](Range trees, int) {
        Context inner = context;
        inner.threads = 1;
        inner.monitor = nullptr;
        inner.device = X.is_sparse() ? Device{} : X.dense().device;
        Backend holder = open_backend(inner);
        inner.device = {};
        for (Index t = trees.first; t < trees.end(); ++t) {
          const algorithms::Subsample sample(holder, X, targets, sampling, seeds[t]);
          const std::uint32_t state = next_seed(seeds[t]);
          forest[t] = {
              sample.features(), state,
              grow_tree(inner, sample.table(), sample.targets(), growth, next_seed(state))};
        }
      });
  return forest;
}

std::vector<double> isolation_scores(const Context& context, std::span<const IsolationTree> forest,
                                     const IsolationSampling& sampling, const Table& given) {
  const Table X = readable(context, given);
  std::vector<DecisionTree> trees;
  std::vector<DecisionTreeView> views;
  trees.reserve(forest.size());
  for (const IsolationTree& member : forest) {
    const DecisionTree& tree = trees.emplace_back(with_lengths(member, X.columns()));
    views.push_back({tree.nodes, tree.values});
  }
  std::vector<double> scores(X.rows());
  average_leaves(context, {views, 1, Refusal::nothing}, X, row_major(scores.data(), X.rows(), 1));
  const double usual = usual_depth(sampling.rows);
  for (double& score : scores) score = usual > 0 ? std::exp2(-score / usual) : 0.5;
  return scores;
}

}  // namespace hasten
