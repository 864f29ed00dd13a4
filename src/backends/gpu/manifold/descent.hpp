#pragma once

#include "backends/gpu/queue.hpp"
#include "kernels/manifold.hpp"

namespace hasten::gpu {

std::unique_ptr<Descent> start_descent(Queue& queue, const Affinities::Lists& affinities,
                                       std::span<const float> start, int dimensions, float angle);

}  // namespace hasten::gpu
