#include "kernels/trees/shap.hpp"

#include <cmath>
#include <map>
#include <numbers>
#include <utility>

#include "kernels/trees/flat_forest.hpp"

namespace hasten {
namespace {

/// The roots of a Legendre polynomial, by Newton's method, moved to the range from 0 to 1.
void add_quadrature(Index count, std::vector<BasicQuadraturePoint<double>>& points) {
  const auto n = static_cast<double>(count);
  for (Index i = 0; i < count; ++i) {
    double x = std::cos(std::numbers::pi * (static_cast<double>(i) + 0.75) / (n + 0.5));
    double slope = 1;
    for (int step = 0; step < 8; ++step) {
      double lower = 1;
      double value = x;
      for (Index degree = 2; degree <= count; ++degree) {
        const auto k = static_cast<double>(degree);
        lower = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * lower) / k);
      }
      slope = n * (lower - x * value) / (1 - x * x);
      x -= value / slope;
    }
    points.push_back({(1 - x) / 2, 1 / ((1 - x * x) * slope * slope)});
  }
}

/// Where no weight reached a split, its sides count alike.
double share_of(const Tree& tree, std::int32_t parent, bool is_right) {
  const double own = tree.records[tree.nodes[parent].children[is_right ? 1 : 0]].cover;
  const double other = tree.records[tree.nodes[parent].children[is_right ? 0 : 1]].cover;
  if (!(own >= 0 && other >= 0 && std::isfinite(own + other)))
    throw InvalidInput("SHAP values need covers that are finite, and not negative");
  return own + other > 0 ? own / (own + other) : 0.5;
}

struct Level {
  std::int32_t feature = 0;
  std::int32_t earlier_depth = 0;
  double feature_share = 1;
  double share = 1;
  Index features = 0;
};

struct ReachedLeaf {
  std::int32_t node;
  double share;
};

/// Returns the most features on a path. `last_depths` is zero for each feature, before and after.
Index add_edges(const Tree& tree, Players players, ShapPlan& plan, std::vector<ReachedLeaf>& leaves,
                std::vector<std::int32_t>& last_depths) {
  std::vector<std::int32_t> flat_places(tree.nodes.size());
  for (std::int32_t place = 0; const std::int32_t node : flat_order(tree))
    flat_places[node] = place++;
  struct Visit {
    std::int32_t parent;
    std::int32_t depth;
    bool is_right;
  };
  std::vector<Visit> waiting;
  std::vector<Level> path(1);
  const auto reach = [&](std::int32_t node) {
    const auto depth = static_cast<std::int32_t>(path.size());
    if (tree.nodes[node].is_leaf())
      leaves.push_back({node, path.back().share});
    else
      waiting.insert(waiting.end(), {{node, depth, true}, {node, depth, false}});
  };
  const auto climb_to = [&](std::int32_t depth) {
    for (; std::ssize(path) > depth; path.pop_back())
      last_depths[path.back().feature] = path.back().earlier_depth;
  };
  Index most_features = 0;
  for (reach(0); !waiting.empty();) {
    const auto [parent, depth, is_right] = waiting.back();
    waiting.pop_back();
    climb_to(depth);
    const std::int32_t column = tree.nodes[parent].feature;
    const std::int32_t feature = players.of_feature.empty() ? column : players.of_feature[column];
    const std::int32_t child = tree.nodes[parent].children[is_right ? 1 : 0];
    const std::int32_t earlier = std::exchange(last_depths[feature], depth);
    const double share = share_of(tree, parent, is_right);
    const auto leaf =
        static_cast<std::int32_t>(tree.nodes[child].is_leaf() ? leaves.size() + 1 : 0);
    plan.edges.push_back({share, path[earlier].feature_share, leaf, flat_places[parent], feature,
                          depth, earlier, is_right});
    path.push_back({feature, earlier, path[earlier].feature_share * share,
                    path.back().share * share, path.back().features + (earlier == 0 ? 1 : 0)});
    most_features = std::max(most_features, path.back().features);
    plan.levels = std::max<Index>(plan.levels, std::ssize(path));
    reach(child);
  }
  climb_to(1);
  return most_features;
}

}  // namespace

ShapPlan::ShapPlan(const Ensemble& model, Range chosen, const Scoring& scoring, Players players,
                   bool interactions)
    : side(players.count + 1), interactions(interactions) {
  const auto scaled = [&](double sum, Index output) {
    return sum / value_or(scoring.divisors, output, 1) * scoring.scale;
  };
  expected.reserve(model.outputs());
  for (Index k = 0; k < model.outputs(); ++k)
    expected.push_back(scaled(model.intercepts()[k], k) + value_or(scoring.offsets, k, 0));
  Index nodes = 0;
  for (const Tree& tree : model.trees().subspan(chosen.first, chosen.count))
    nodes += std::ssize(tree.nodes);
  edges.reserve(nodes);
  std::vector<std::int32_t> last_depths(players.count);
  std::map<Index, Index> first_points;
  for (Index t = chosen.first; t < chosen.end(); ++t) {
    const Tree& tree = model.trees()[t];
    if (!tree.linear_leaves.empty())
      throw InvalidInput("SHAP values are not defined for trees with linear leaves");
    if (tree.records.empty()) throw InvalidInput("SHAP values need the covers of the trees' nodes");
    const Index first = std::ssize(edges);
    std::vector<ReachedLeaf> leaves;
    const Index count = (add_edges(tree, players, *this, leaves, last_depths) + 1) / 2;
    if (first_points.emplace(count, std::ssize(points)).second) add_quadrature(count, points);
    const std::vector<Index> rows = leaf_rows(tree);
    for (Index k = 0; k < tree.width; ++k) {
      const Index output = tree.output + k;
      trees.push_back({t, first, std::ssize(edges) - first, std::ssize(values), first_points[count],
                       count, output});
      values.push_back(0);
      for (const auto [node, share] : leaves) {
        values.push_back(scaled(leaf_value(tree, node, rows[node], k), output));
        expected[output] += share * values.back();
      }
    }
  }
}

}  // namespace hasten
