#pragma once

namespace hasten::cpu {

struct PairwiseRoutines {};

}  // namespace hasten::cpu
