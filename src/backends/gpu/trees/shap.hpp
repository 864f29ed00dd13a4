#pragma once

#include "backends/gpu/trees/forest.hpp"
#include "kernels/trees.hpp"

namespace hasten::gpu {

/// As `TreeKernels::explain`.
template <class Key>
void explain(Queue& queue, Rules rules, const Forest<Key>& forest, const ShapPlan& plan,
             const Table& X, const MutableDenseView& out);

}  // namespace hasten::gpu
