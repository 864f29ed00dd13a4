#include "backends/cpu/backend.hpp"

namespace hasten::cpu {

std::shared_ptr<DistanceKernels> distance_kernels(const Machine& /*machine*/) { return {}; }

}  // namespace hasten::cpu
