#pragma once

namespace hasten::cpu {

struct MixtureRoutines {};

}  // namespace hasten::cpu
