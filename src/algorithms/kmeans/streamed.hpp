#pragma once

#include "algorithms/blocks.hpp"
#include "kernels/kmeans.hpp"

namespace hasten::algorithms {

/// For blocks that are fetched. One at a time has the backend's own state. The others keep each
/// row's label, or its potential while seeds are drawn.
std::vector<std::unique_ptr<Clustering>> streamed_clusterings(Backend& backend, Blocks blocks,
                                                              const ClusteringSetup& setup);

}  // namespace hasten::algorithms
