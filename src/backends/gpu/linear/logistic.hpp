#pragma once

#include "backends/gpu/queue.hpp"
#include "kernels/linear.hpp"

namespace hasten::gpu {

std::unique_ptr<LogisticRows> logistic_rows(Queue& queue, const Block& block,
                                            const LogisticSetup& setup);

}  // namespace hasten::gpu
