#pragma once

#include "backends/cpu/boosting/binned.hpp"
#include "backends/cpu/boosting/gradients.hpp"

namespace hasten::cpu {

std::unique_ptr<Grower> make_grower(const Machine& machine, const TrainingSetup& setup,
                                    std::unique_ptr<BinnedMatrix> matrix, CpuScores& scores,
                                    CpuGradients& gradients);

}  // namespace hasten::cpu
