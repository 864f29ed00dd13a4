#pragma once

#include "hasten/hierarchy.hpp"
#include "kernels/backend.hpp"

namespace hasten::algorithms {

SpanningTree tree_of_points(Backend& backend, const PointSet& points,
                            const Reachability& reachability);
/// Of precomputed distances in host memory.
SpanningTree tree_of_distances(const Context& context, const Table& distances,
                               const Reachability& reachability);
Hierarchy cluster_hierarchy(const Context& context, const SpanningTree& tree,
                            const ClusterSelection& selection);
std::vector<Index> medoids(Backend& backend, const PointSet& points, std::span<const Index> offsets,
                           Doubles weights);

}  // namespace hasten::algorithms
