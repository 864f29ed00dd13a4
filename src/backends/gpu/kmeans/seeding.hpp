#pragma once

#include "backends/gpu/queue.hpp"
#include "kernels/kmeans.hpp"

namespace hasten::gpu {

template <class W>
std::unique_ptr<Seeding> make_seeding(Queue& queue, const DenseView& X, Doubles host_weights,
                                      const W* weights);

}  // namespace hasten::gpu
