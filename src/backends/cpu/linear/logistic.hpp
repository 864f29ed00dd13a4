#pragma once

#include "backends/cpu/backend.hpp"
#include "kernels/linear.hpp"

namespace hasten::cpu {

std::unique_ptr<LogisticRows> logistic_rows(const Machine& machine, const Block& block,
                                            const LogisticSetup& setup);

}  // namespace hasten::cpu
