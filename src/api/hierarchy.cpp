#include "algorithms/manifold/hierarchy.hpp"

#include <algorithm>
#include <numeric>

#include "api/checks.hpp"
#include "api/session.hpp"
#include "collective/collective.hpp"

namespace hasten {
namespace {

void require_points(const Context& context, const PointSet& points) {
  require(is_alone(context), "HDBSCAN cannot be spread over ranks");
  require(points.X.rows() < Index{1} << 31, "there must be fewer than 2^31 points");
  require(points.metric.p > 0, "the power of the metric must be positive");
}

}  // namespace

SpanningTree reachability_tree(const Context& context, const PointSet& points,
                               const Reachability& reachability) {
  const Index rows = points.X.rows();
  require_points(context, points);
  require(rows > 1, "there must be two points or more");
  require(reachability.min_samples > 0 && reachability.min_samples <= rows,
          "min_samples must be from one to the number of points");
  require(reachability.alpha > 0 && std::isfinite(reachability.alpha),
          "alpha must be positive and finite");
  Session session(context);
  if (points.metric.kind == DistanceKind::precomputed) {
    require(rows == points.X.columns(), "precomputed distances must be square");
    if (!context.device.is_host()) throw Unsupported("precomputed distances run on the CPU");
    return algorithms::tree_of_distances(context, session.input(points.X), reachability);
  }
  return algorithms::tree_of_points(session.backend(), {session.input(points.X), points.metric},
                                    reachability);
}

Hierarchy cluster_hierarchy(const Context& context, const SpanningTree& tree,
                            const ClusterSelection& selection) {
  const Index edges = std::ssize(tree.weights);
  require(edges > 0 && edges < (Index{1} << 31) - 1, "there must be from one to 2^31 - 2 edges");
  for (const std::vector<Index>* ends : {&tree.sources, &tree.targets}) {
    require(std::ssize(*ends) == edges, "each edge must have a source, a target and a weight");
    require(std::ranges::all_of(*ends, [&](Index row) { return row >= 0 && row <= edges; }),
            "an edge's row is out of range");
  }
  require(std::ranges::is_sorted(tree.weights) && !std::isnan(largest_magnitude(tree.weights)),
          "the weights must not fall or be NaN");
  require(selection.least_size > 1, "the least size of a cluster must be two or more");
  require(selection.most_size >= 0, "the largest size of a cluster must not be negative");
  require(selection.epsilon >= 0, "epsilon must not be negative");
  return algorithms::cluster_hierarchy(context, tree, selection);
}

Hierarchy hdbscan(const Context& context, const PointSet& points, const Reachability& reachability,
                  const ClusterSelection& selection) {
  const SpanningTree tree = reachability_tree(context, points, reachability);
  std::vector<Index> order(tree.weights.size());
  std::iota(order.begin(), order.end(), Index{0});
  std::ranges::stable_sort(order, {}, [&](Index edge) { return tree.weights[edge]; });
  SpanningTree rising;
  for (const Index edge : order) {
    rising.sources.push_back(tree.sources[edge]);
    rising.targets.push_back(tree.targets[edge]);
    rising.weights.push_back(tree.weights[edge]);
  }
  return cluster_hierarchy(context, rising, selection);
}

std::vector<Index> medoids(const Context& context, const PointSet& points,
                           std::span<const Index> offsets, Doubles weights) {
  require_points(context, points);
  require(points.metric.kind != DistanceKind::precomputed, "medoids need the rows themselves");
  require(!offsets.empty() && offsets.front() == 0 && offsets.back() == points.X.rows() &&
              std::ranges::adjacent_find(offsets, std::greater_equal()) == offsets.end(),
          "the offsets must rise from zero to the number of rows");
  require_size(weights, points.X.rows(), "the weights");
  require_weights(weights, points.X.rows());
  if (points.X.rows() == 0) return {};
  Session session(context);
  return algorithms::medoids(session.backend(), {session.input(points.X), points.metric}, offsets,
                             weights);
}

}  // namespace hasten
