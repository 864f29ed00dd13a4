#include "backends/cpu/manifold/routines.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {

constinit const ManifoldRoutines manifold_routines{};

}  // namespace hasten::cpu::HASTEN_ISA
