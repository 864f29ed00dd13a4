#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hasten {

enum class DeviceKind : std::uint8_t { cpu, cuda, sycl };

/// Where work runs or memory lives. Indices are DLPack's: the CUDA ordinal, or the position in
/// `sycl::device::get_devices()`.
struct Device {
  DeviceKind kind = DeviceKind::cpu;
  int index = 0;

  [[nodiscard]] bool is_host() const { return kind == DeviceKind::cpu; }
  friend bool operator==(const Device&, const Device&) = default;
};

struct DeviceInfo {
  Device device;
  std::string name;
  bool is_gpu = false;
};

/// "cpu", "cuda:0", "sycl:1".
std::string to_string(Device device);

/// The usable devices, the CPU first. Loads the GPU modules that were built.
std::vector<DeviceInfo> devices();

/// Why `devices` lists none of that kind; empty if it lists one.
std::string why_unavailable(DeviceKind kind);

/// Parses "cpu", "cuda[:n]" or "sycl[:gpu|:cpu|:n]"; plain "sycl" prefers a GPU.
/// Throws `DeviceError`, listing the usable devices, if there is no such device.
Device find_device(const std::string& name);

/// The bytes of `device`'s memory that Hasten holds, its pool of free blocks included.
std::int64_t device_memory_held(Device device);

/// The release of the library that is loaded, such as "0.1.0".
std::string library_version();

/// The instruction set of the CPU kernels: `HASTEN_ISA`, or else the best that this CPU has.
std::string instruction_set();

/// The values of `HASTEN_ISA` that this CPU can run, the best last.
std::vector<std::string> instruction_sets();

}  // namespace hasten
