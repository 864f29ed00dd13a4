#include "backends/gpu/queue.hpp"

namespace hasten::gpu {

std::shared_ptr<DistanceKernels> distance_kernels(Queue& /*queue*/) { return {}; }

}  // namespace hasten::gpu
