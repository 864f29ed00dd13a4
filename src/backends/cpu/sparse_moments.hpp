#pragma once

#include "backends/cpu/backend.hpp"

namespace hasten::cpu {

std::vector<Moments> sparse_moments(const Machine& machine, const CsrView& X, Doubles weights);
std::vector<Moments> sparse_row_moments(const Machine& machine, const CsrView& X, Doubles weights);

}  // namespace hasten::cpu
