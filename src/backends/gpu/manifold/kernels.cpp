#include "backends/gpu/queue.hpp"

namespace hasten::gpu {

std::shared_ptr<ManifoldKernels> manifold_kernels(Queue& /*queue*/) { return {}; }

}  // namespace hasten::gpu
