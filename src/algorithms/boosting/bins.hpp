// Bins come from exact quantiles, so they depend on the values and weights alone.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/boosting.hpp"

namespace hasten::algorithms {

Bins find_bins(Backend& backend, LabelledBlocks blocks, const BoostingParameters& parameters);

enum class Percentiles : std::uint8_t { averaged, midpoint };

/// As `percentile_cuts` and `midpoint_cuts` of the API, from all the given rows.
std::vector<std::vector<double>> percentile_cuts(Backend& backend, LabelledBlocks blocks,
                                                 Index max_bins,
                                                 Percentiles method = Percentiles::averaged);

}  // namespace hasten::algorithms
