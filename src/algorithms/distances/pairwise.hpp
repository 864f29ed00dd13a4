#pragma once

#include "hasten/distances.hpp"
#include "kernels/backend.hpp"

namespace hasten::algorithms {

void pairwise_distances(Backend& backend, const Table& X, const std::optional<Table>& Y,
                        const PairMetric& metric, const MutableDenseView& out);

void squares_to_rows(const Context& context, const Table& X, const Matrix& Y,
                     std::span<const std::int32_t> rows, std::span<double> squares);

}  // namespace hasten::algorithms
