#pragma once

namespace hasten::cpu {

struct ManifoldRoutines {};

}  // namespace hasten::cpu
