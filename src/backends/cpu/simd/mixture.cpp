#include "backends/cpu/mixture/routines.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {

constinit const MixtureRoutines mixture_routines{};

}  // namespace hasten::cpu::HASTEN_ISA
