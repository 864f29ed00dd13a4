#pragma once

#include "algorithms/blocks.hpp"
#include "hasten/mini_batch_kmeans.hpp"

namespace hasten::algorithms {

// `labels` is null, or has room for the rows in the backend's memory.

MiniBatchResult fit_mini_batches(Backend& backend, const Block& block,
                                 const MiniBatchParameters& parameters, RandomState& random,
                                 MiniBatchModel& model, std::int32_t* labels);

MiniBatchResult update_mini_batches(Backend& backend, const Block& block,
                                    const MiniBatchParameters& parameters, RandomState& random,
                                    MiniBatchModel& model, std::int32_t* labels);

}  // namespace hasten::algorithms
