#include <algorithm>
#include <atomic>

#include "api/session.hpp"
#include "backends/cpu/backend.hpp"
#include "core/libraries.hpp"
#include "core/parallel.hpp"
#include "core/system.hpp"
#include "hasten/errors.hpp"

namespace hasten {
namespace {

std::string name_of(DeviceKind kind) {
  if (kind == DeviceKind::cpu) return "cpu";
  return kind == DeviceKind::cuda ? "cuda" : "sycl";
}

struct LoadedModule {
  const GpuModule* module = nullptr;
  std::vector<DeviceInfo> devices;
  std::string reason;  ///< Why there are no devices.
  long process = os::process_id();
  bool started_before_fork = false;

  explicit LoadedModule(DeviceKind kind) {
    const std::string path = find_library("libhasten_" + name_of(kind) + ".so");
    if (path.empty()) {
      reason = "this build does not include it";
      return;
    }
    void* entry = os::load_symbol(path, "hasten_gpu_module", reason);
    if (entry == nullptr) return;
    module = reinterpret_cast<const GpuModule* (*)()>(entry)();
    try {
      devices = module->devices(reason);
    } catch (const Unsupported&) {
      started_before_fork = true;  // By another library.
    }
  }

  /// GPU drivers do not survive `fork`.
  [[nodiscard]] bool inherited() const {
    return started_before_fork || (!devices.empty() && process != os::process_id());
  }
};

const LoadedModule& module_of(DeviceKind kind) {
  if (kind == DeviceKind::cuda) {
    static const auto* const cuda = new LoadedModule(kind);
    return *cuda;
  }
  static const auto* const sycl = new LoadedModule(kind);
  return *sycl;
}

[[noreturn]] void throw_missing(const std::string& name, const std::string& reason) {
  std::string usable;
  for (const DeviceInfo& info : devices())
    usable += (usable.empty() ? "" : ", ") + to_string(info.device);
  throw DeviceError("device '" + name + "' is not available" +
                    (reason.empty() ? "" : " (" + reason + ")") + "; usable devices: " + usable);
}

const GpuModule& module_for(Device device) {
  const LoadedModule& loaded = module_of(device.kind);
  if (!loaded.started_before_fork &&
      std::ranges::count(loaded.devices, device, &DeviceInfo::device) == 0) {
    throw_missing(to_string(device), loaded.reason);
  }
  if (loaded.inherited()) throw Unsupported(why_unavailable(device.kind));
  return *loaded.module;
}

}  // namespace

std::string to_string(Device device) {
  return device.is_host() ? "cpu" : name_of(device.kind) + ":" + std::to_string(device.index);
}

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> all{{Device{}, "cpu", false}};
  for (const DeviceKind kind : {DeviceKind::cuda, DeviceKind::sycl}) {
    const LoadedModule& loaded = module_of(kind);
    if (!loaded.inherited()) all.insert(all.end(), loaded.devices.begin(), loaded.devices.end());
  }
  return all;
}

std::string why_unavailable(DeviceKind kind) {
  if (kind == DeviceKind::cpu) return "";
  const LoadedModule& loaded = module_of(kind);
  if (loaded.inherited())
    return "this process was forked after its parent had used " + name_of(kind);
  if (!loaded.devices.empty()) return "";
  return loaded.reason.empty() ? "its driver lists no device" : loaded.reason;
}

Device find_device(const std::string& name) {
  if (name == "cpu") return {};
  for (const DeviceKind kind : {DeviceKind::cuda, DeviceKind::sycl}) {
    const std::string family = name_of(kind);
    if (!name.starts_with(family)) continue;
    if (module_of(kind).started_before_fork) return {kind, 0};  // Its first use will step down.
    auto candidates = module_of(kind).devices;
    std::ranges::stable_partition(candidates, &DeviceInfo::is_gpu);
    for (const DeviceInfo& info : candidates) {
      const bool by_type =
          kind == DeviceKind::sycl && name == (info.is_gpu ? "sycl:gpu" : "sycl:cpu");
      if (name == family || name == to_string(info.device) || by_type) return info.device;
    }
    throw_missing(name, module_of(kind).reason);
  }
  throw_missing(name, "");
}

std::int64_t device_memory_held(Device device) {
  return device.is_host() ? 0 : module_for(device).memory_held(device.index);
}

std::string library_version() { return HASTEN_VERSION; }

std::string instruction_set() { return cpu::routines().name; }

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const cpu::Routines* routines : cpu::supported_routines())
    names.emplace_back(routines->name);
  return names;
}

Backend open_backend(const Context& context) {
  Context settled = context;
  settled.threads = thread_count(context);
  if (context.device.is_host()) return cpu::open(settled, cpu::routines());
  Backend backend = module_for(context.device).open(settled);
  backend.factors = cpu::factor_kernels({settled, cpu::routines()});
  backend.pair_solver = cpu::pair_solver({settled, cpu::routines()});
  return backend;
}

}  // namespace hasten
