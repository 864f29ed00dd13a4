#pragma once

#include "backends/cpu/backend.hpp"
#include "kernels/forest.hpp"

namespace hasten::cpu {

std::unique_ptr<Splitter> make_splitter(const Machine& machine, const ForestSetup& setup,
                                        CodedTable& table);

}  // namespace hasten::cpu
