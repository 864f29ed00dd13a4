#pragma once

#include "backends/gpu/neighbors/sweep.hpp"
#include "kernels/manifold.hpp"

namespace hasten::gpu {

/// As `NeighborKernels::nearest`.
void find_nearest(Queue& queue, const SweepPlan& plan, Index count, Index* rows, double* reduced);

/// The plan's queries are its points.
std::vector<Edge> find_bridges(Queue& queue, const SweepPlan& plan, const BridgeJob& job);

}  // namespace hasten::gpu
