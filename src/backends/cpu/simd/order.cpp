#include "backends/cpu/order/routines.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {

constinit const OrderRoutines order_routines{};

}  // namespace hasten::cpu::HASTEN_ISA
