#pragma once

#include "backends/cpu/backend.hpp"
#include "kernels/manifold.hpp"

namespace hasten::cpu {

std::unique_ptr<Descent> start_descent(const Machine& machine, const Affinities::Lists& affinities,
                                       std::span<const float> start, int dimensions, float angle);

}  // namespace hasten::cpu
