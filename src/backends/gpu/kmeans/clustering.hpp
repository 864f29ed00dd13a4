#pragma once

#include "backends/gpu/queue.hpp"
#include "kernels/kmeans.hpp"

namespace hasten::gpu {

std::unique_ptr<Clustering> dense_clustering(Queue& queue, const DenseView& X, Doubles weights,
                                             const ClusteringSetup& setup);

}  // namespace hasten::gpu
