// The members of `HistogramRoutines` that weigh splits and carry them out.
#pragma once

#include "backends/cpu/boosting/routines.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {

ScanResult scan(const Scan& scan);
double scan_flags(const Scan& scan);

template <class Code>
Index partition(std::uint16_t* rows, Index count, const Code* codes, const std::uint8_t* goes_left,
                std::uint16_t* scratch);

}  // namespace hasten::cpu::HASTEN_ISA
