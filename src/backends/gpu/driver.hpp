// The host side of the shim. cuda/ and sycl/ each implement it; their shim.hpp is the device side.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hasten/view.hpp"

namespace hasten::gpu {

/// Sets `reason` if there are none. Throws `Unsupported` if the driver was started before a fork.
std::vector<DeviceInfo> list_devices(std::string& reason);

struct Capabilities {
  bool float64 = true;
  bool is_gpu = true;
  bool tensor_cores = false;  ///< Of CUDA compute capability 8.0 or later.
};

/// An in-order queue of work on one device, used by one call at a time.
class Stream {
 public:
  explicit Stream(int device);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// Readies this thread for the device, and puts later work behind that of the caller's stream.
  void begin(void* callers_stream);
  /// Waits, and restores the thread's state.
  void end() noexcept;

  [[nodiscard]] const Capabilities& capabilities() const { return capabilities_; }
  /// The `cudaStream_t`, or the `sycl::queue*`.
  [[nodiscard]] void* native() const;

  /// Both return null if there is no room. Any stream of the device can release a block.
  void* allocate(Index bytes);
  void* allocate_pinned(Index bytes);
  void release(void* block) noexcept;
  [[nodiscard]] Index free_memory() const;

  void copy(const void* source, void* target, Index bytes);
  void fill(void* target, unsigned char byte, Index bytes);
  void wait();

 private:
  struct State;
  std::unique_ptr<State> state_;
  Capabilities capabilities_;
};

}  // namespace hasten::gpu
