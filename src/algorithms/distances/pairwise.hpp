#pragma once

#include "hasten/distances.hpp"
#include "kernels/backend.hpp"

namespace hasten::algorithms {

void pairwise_distances(Backend& backend, const Table& X, const std::optional<Table>& Y,
                        const PairMetric& metric, const MutableDenseView& out);

}  // namespace hasten::algorithms
