#pragma once

#include "backends/gpu/trees/forest.hpp"

namespace hasten::gpu {

/// As `TreeKernels::explain`.
void explain(Queue& queue, Rules rules, const Forest& forest, const ShapPlan& plan, const Table& X,
             const MutableDenseView& out);

}  // namespace hasten::gpu
