#pragma once

#include "backends/gpu/boosting/binned.hpp"
#include "backends/gpu/boosting/gradients.hpp"

namespace hasten::gpu {

/// Of the large arrays.
Index grower_bytes(const TrainingSetup& setup, const Layout& layout, Index rows);

std::unique_ptr<Grower> make_grower(Queue& queue, const TrainingSetup& setup, BinnedMatrix matrix,
                                    const DeviceScores& scores, const DeviceGradients& gradients);

}  // namespace hasten::gpu
