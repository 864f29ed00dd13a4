#include "backends/gpu/queue.hpp"

namespace hasten::gpu {

std::shared_ptr<OrderKernels> order_kernels(Queue& /*queue*/) { return {}; }

}  // namespace hasten::gpu
