#include "kernels/shap.hpp"

#include <cmath>
#include <map>
#include <numbers>
#include <utility>

#include "hasten/errors.hpp"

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

/// Returns the most features on a path. `last_depths` is zero for each feature, before and after.
Index add_edges(const Tree& tree, ShapPlan& plan, std::vector<std::int32_t>& last_depths) {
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
      plan.expected[tree.output] += path.back().share * tree.nodes[node].value;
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
    const std::int32_t feature = tree.nodes[parent].feature;
    const std::int32_t child = tree.nodes[parent].children[is_right ? 1 : 0];
    const std::int32_t earlier = std::exchange(last_depths[feature], depth);
    const double share = share_of(tree, parent, is_right);
    plan.edges.push_back({share, path[earlier].feature_share,
                          tree.nodes[child].is_leaf() ? tree.nodes[child].value : 0, parent,
                          feature, depth, earlier, is_right});
    path.push_back({feature, earlier, path[earlier].feature_share * share,
                    path.back().share * share, path.back().features + (earlier == 0 ? 1 : 0)});
    most_features = std::max(most_features, path.back().features);
    plan.levels = std::max(plan.levels, std::ssize(path));
    reach(child);
  }
  climb_to(1);
  return most_features;
}

}  // namespace

ShapPlan::ShapPlan(const Ensemble& model, std::span<const Tree> chosen, bool interactions)
    : expected(model.intercepts().begin(), model.intercepts().end()),
      side(model.features() + 1),
      interactions(interactions) {
  Index nodes = 0;
  for (const Tree& tree : chosen) nodes += std::ssize(tree.nodes);
  edges.reserve(nodes);
  std::vector<std::int32_t> last_depths(model.features());
  std::map<Index, Index> first_points;
  for (const Tree& tree : chosen) {
    if (tree.records.empty()) throw InvalidInput("SHAP values need the covers of the trees' nodes");
    const Index first = std::ssize(edges);
    const Index count = (add_edges(tree, *this, last_depths) + 1) / 2;
    if (first_points.emplace(count, std::ssize(points)).second) add_quadrature(count, points);
    trees.push_back({first, std::ssize(edges) - first, first_points[count], count, tree.output});
  }
}

}  // namespace hasten
