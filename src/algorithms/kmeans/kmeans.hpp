#pragma once

#include "algorithms/blocks.hpp"
#include "hasten/kmeans.hpp"

namespace hasten::algorithms {

/// `labels` has room for the local rows, in host memory.
KMeansResult fit_kmeans(Backend& backend, Blocks blocks, const KMeansParameters& parameters,
                        RandomState& random, std::span<std::int32_t> labels);

}  // namespace hasten::algorithms
