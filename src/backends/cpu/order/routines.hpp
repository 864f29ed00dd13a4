#pragma once

namespace hasten::cpu {

struct OrderRoutines {};

}  // namespace hasten::cpu
