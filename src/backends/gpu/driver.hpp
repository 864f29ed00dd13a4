// The host side of the shim. cuda/ and sycl/ each implement it; their shim.hpp is the device side.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "hasten/context.hpp"

namespace hasten::gpu {

using hasten::detail::Number;

/// Sets `reason` if there are none. Throws `Unsupported` if the driver was started before a fork.
std::vector<DeviceInfo> list_devices(std::string& reason);

struct Capabilities {
  bool float64 = true;
  bool is_gpu = true;
  bool tensor_cores = false;          ///< Of CUDA compute capability 8.0 or later.
  bool float64_tensor_cores = false;  ///< Of compute capability 9.
  int units = 1;                      ///< Multiprocessors, or cores.
  int most_threads = 0;               ///< In a group, up to 1024.
  int lanes = 32;  ///< The widest subgroup, up to 32. A kernel asks its item for the actual size.
  int local_bytes = 0;  ///< The most that a group can have.
};

/// For a kernel whose groups are sized at run time.
struct Shape {
  Index groups = 0;
  int threads = 0;
  int local_bytes = 0;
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
  /// The same again, between `begin` and `end`.
  void follow(void* callers_stream);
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
  /// As `Memory::allreduce`, with the vendor's library.
  bool allreduce(Communicator& ranks, void* values, Index count, Number type, Reduction reduction);

 private:
  struct State;
  std::unique_ptr<State> state_;
  Capabilities capabilities_;
};

/// Launches that repeat with the same arguments. Where it can, the shim replays them in one go.
class Recording {
 public:
  Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  /// `launches` may use the stream for nothing but kernels.
  void run(Stream& stream, const std::function<void()>& launches);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hasten::gpu
