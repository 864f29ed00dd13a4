#include "backends/cpu/distances/routines.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {

constinit const PairwiseRoutines pairwise_routines{};

}  // namespace hasten::cpu::HASTEN_ISA
