#include "backends/cpu/backend.hpp"

namespace hasten::cpu {

std::shared_ptr<OrderKernels> order_kernels(const Machine& /*machine*/) { return {}; }

}  // namespace hasten::cpu
