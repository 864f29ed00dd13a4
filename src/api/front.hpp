// What the Python front needs beyond the public API. This header is not installed.
#pragma once

#include <vector>

#include "core/blocks.hpp"
#include "core/integers.hpp"
#include "core/libraries.hpp"
#include "core/sampling.hpp"
#include "hasten/context.hpp"

namespace hasten {

/// The sum of values in host memory, each times its weight if there are any, in the order of
/// `numpy.sum` and so to the same bit. Runs on the CPU.
double pairwise_sum(const Context& context, Doubles values, Doubles weights = {});

/// The squared Euclidean distance from each row of X to its own row of Y. All is in host memory.
void squares_to_rows(const Context& context, const Table& X, const DenseView& Y,
                     std::span<const std::int32_t> rows, std::span<double> squares);

/// `percentile_cuts` for scikit-learn before 1.9, whose thresholds ignore weights, are NumPy's
/// "midpoint" percentiles, and may repeat.
std::vector<std::vector<double>> midpoint_cuts(const Context& context, const DenseView& X,
                                               std::span<const Index> rows, Index max_bins);

}  // namespace hasten
