#pragma once

#include "backends/cpu/backend.hpp"
#include "kernels/trees.hpp"

namespace hasten::cpu {

/// As `TreeKernels::predict`. For one row, opening a backend would take as long as the walks do.
void predict(const Machine& machine, const Ensemble& model, Range trees, const Table& X,
             const Scoring& scoring, const MutableDenseView& out);

void predict_leaves(const Machine& machine, const Ensemble& model, Range trees, const Table& X,
                    std::int32_t* out);

}  // namespace hasten::cpu
