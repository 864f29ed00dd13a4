#include "backends/cpu/routines.hpp"

#include <string>

#include "core/system.hpp"
#include "hasten/errors.hpp"

namespace hasten::cpu {

namespace baseline {
extern const Routines all_routines;
}
namespace avx2 {
extern const Routines all_routines;
}
namespace avx512 {
extern const Routines all_routines;
}
namespace neon {
extern const Routines all_routines;
}

std::vector<const Routines*> supported_routines() {
#if defined(__x86_64__)
  std::vector<const Routines*> supported{&baseline::all_routines};
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return supported;
  supported.push_back(&avx2::all_routines);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    supported.push_back(&avx512::all_routines);
  }
  return supported;
#elif defined(__aarch64__)
  return {&neon::all_routines};
#else
  return {&baseline::all_routines};
#endif
}

const Routines& routines() {
  static const Routines* const chosen = [] {
    const auto supported = supported_routines();
    const std::string wanted = os::environment("HASTEN_ISA");
    if (wanted.empty()) return supported.back();
    std::string names;
    for (const Routines* candidate : supported) {
      if (wanted == candidate->name) return candidate;
      names += (names.empty() ? "" : ", ") + std::string(candidate->name);
    }
    throw DeviceError("HASTEN_ISA is '" + wanted + "', but this CPU runs only: " + names);
  }();
  return *chosen;
}

}  // namespace hasten::cpu
