#pragma once

#include "hasten/hierarchy.hpp"
#include "kernels/backend.hpp"
#include "kernels/manifold.hpp"

namespace hasten::algorithms {

/// Edges in no order, some of them twice, in pieces so that they need no copy.
using EdgePieces = std::vector<std::vector<Edge>>;

/// Edges, with their weights, among which are those of every minimum spanning tree.
EdgePieces lightest_edges(Backend& backend, const PointSet& points,
                          const Reachability& reachability);

}  // namespace hasten::algorithms
