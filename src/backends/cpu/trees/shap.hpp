#pragma once

#include "backends/cpu/backend.hpp"
#include "kernels/trees.hpp"

namespace hasten::cpu {

/// As `TreeKernels::explain`.
void explain(const Machine& machine, const Ensemble& model, const ShapPlan& plan, const Table& X,
             const MutableDenseView& out);

}  // namespace hasten::cpu
