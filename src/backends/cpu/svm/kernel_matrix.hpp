#pragma once

#include "backends/cpu/backend.hpp"
#include "kernels/svm.hpp"

namespace hasten::cpu {

std::unique_ptr<KernelMatrix> kernel_matrix(const Machine& machine, const Table& X,
                                            const KernelSetup& setup, Places rows,
                                            Index cache_bytes);

}  // namespace hasten::cpu
