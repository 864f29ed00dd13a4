#pragma once

#include "backends/gpu/neighbors/sweep.hpp"

namespace hasten::gpu {

Reach find_reach(Queue& queue, const SweepPlan& plan, double limit, double least_weight,
                 Doubles weights);

}  // namespace hasten::gpu
