#pragma once

#include "algorithms/blocks.hpp"
#include "hasten/pca.hpp"

namespace hasten::algorithms {

PcaModel fit_pca(Backend& backend, Blocks blocks, const PcaParameters& parameters,
                 RandomState& random);

TruncatedSvd fit_truncated_svd(Backend& backend, const Table& X, const PcaParameters& parameters,
                               RandomState& random, const MutableDenseView& coordinates);

/// Adds one batch, which is all of `batch` on all ranks. float32 `arithmetic` becomes float64, and
/// stays so, if it does not resolve the components.
void update_pca(Backend& backend, Blocks batch, Index components, PcaModel& model,
                DType& arithmetic);

}  // namespace hasten::algorithms
