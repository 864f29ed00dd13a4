#include "backends/gpu/queue.hpp"

namespace hasten::gpu {

std::shared_ptr<MixtureKernels> mixture_kernels(Queue& /*queue*/) { return {}; }

}  // namespace hasten::gpu
