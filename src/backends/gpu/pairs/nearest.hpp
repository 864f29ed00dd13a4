#pragma once

#include "backends/gpu/pairs/sweep.hpp"

namespace hasten::gpu {

/// As `NeighborKernels::nearest`.
void find_nearest(Queue& queue, const SweepPlan& plan, Index count, Index* rows, double* reduced);

}  // namespace hasten::gpu
