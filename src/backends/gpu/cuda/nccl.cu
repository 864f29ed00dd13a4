// NCCL is optional, so it is loaded by name, and the little of its interface that is used is
// declared here. Those values have been the same throughout version 2.
#include <array>
#include <atomic>
#include <set>
#include <thread>

#include "core/access.hpp"
#include "core/system.hpp"
#include "hasten/errors.hpp"
#include "shim.hpp"

namespace hasten::gpu {
namespace {

using Clock = std::chrono::steady_clock;
using Handle = void*;

struct UniqueId {
  char bytes[128];
};

template <class Function>
Function* nccl_function(const char* name) {
  std::string reason;
  return reinterpret_cast<Function*>(os::load_symbol("libnccl.so.2", name, reason));
}

struct Library {
  int (*unique_id)(UniqueId*) = nccl_function<int(UniqueId*)>("ncclGetUniqueId");
  int (*join)(Handle*, int, UniqueId,
              int) = nccl_function<int(Handle*, int, UniqueId, int)>("ncclCommInitRank");
  int (*allreduce)(const void*, void*, std::size_t, int, int, Handle, cudaStream_t) =
      nccl_function<int(const void*, void*, std::size_t, int, int, Handle, cudaStream_t)>(
          "ncclAllReduce");
  int (*late_error)(Handle, int*) = nccl_function<int(Handle, int*)>("ncclCommGetAsyncError");
  int (*abort)(Handle) = nccl_function<int(Handle)>("ncclCommAbort");
  const char* (*describe)(int) = nccl_function<const char*(int)>("ncclGetErrorString");
};

const Library& nccl() {
  static const Library library;
  return library;
}

void check_nccl(int status) {
  if (status != 0) throw DeviceError(std::string("NCCL failed: ") + nccl().describe(status));
}

/// NCCL refuses two ranks on one GPU of what it takes for one host.
std::size_t identity_of(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device));
  return std::hash<std::string>()(std::string(properties.uuid.bytes, sizeof properties.uuid) +
                                  os::environment("NCCL_HOSTID"));
}

class Link {
 public:
  Link(Communicator& ranks, int device) : device_(device) {
    const auto all = ranks.allgather(std::vector{identity_of(device)});
    if (std::set(all.begin(), all.end()).size() < all.size() ||
        ranks.allreduce(nccl().unique_id == nullptr, Reduction::maximum))
      return;
    UniqueId id{};
    if (ranks.rank() == 0) check_nccl(nccl().unique_id(&id));
    ranks.broadcast(std::span(id.bytes), 0);
    join(ranks, id);
  }
  Link(const Link&) = delete;
  ~Link() { close(); }

  [[nodiscard]] bool serves(int device) const { return handle_ != nullptr && device == device_; }

  void allreduce(Communicator& ranks, void* values, Index count, Number type, Reduction reduction,
                 cudaStream_t stream) {
    constexpr std::array types{2, 4, 7, 8};
    constexpr std::array operations{0, 3, 2};
    try {
      check_nccl(nccl().allreduce(values, values, count, types[static_cast<int>(type)],
                                  operations[static_cast<int>(reduction)], handle_, stream));
      const auto since = Clock::now();
      while (cudaStreamQuery(stream) == cudaErrorNotReady) {
        int status = 0;
        check_nccl(nccl().late_error(handle_, &status));
        check_nccl(status);
        detail::Access::check_wait(ranks, since, "NCCL");
        std::this_thread::yield();
      }
    } catch (...) {
      close();  // That ends the kernel, for which the stream would wait for ever.
      throw;
    }
  }

 private:
  /// Joining blocks until all ranks have, so it runs on a thread that a timeout can leave behind.
  void join(Communicator& ranks, const UniqueId& id) {
    struct Attempt {
      Handle handle = nullptr;
      std::atomic<int> status = -1;
    };
    const auto attempt = std::make_shared<Attempt>();
    std::thread([attempt, id, device = device_, rank = ranks.rank(), size = ranks.size()] {
      cudaSetDevice(device);
      attempt->status = nccl().join(&attempt->handle, size, id, rank);
    }).detach();
    for (const auto since = Clock::now(); attempt->status < 0;) {
      detail::Access::check_wait(ranks, since, "NCCL to connect");
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    check_nccl(attempt->status);
    handle_ = attempt->handle;
  }

  void close() {
    if (handle_ != nullptr) nccl().abort(std::exchange(handle_, nullptr));
  }

  int device_;
  Handle handle_ = nullptr;
};

}  // namespace

bool Stream::allreduce(Communicator& ranks, void* values, Index count, Number type,
                       Reduction reduction) {
  if (reduction > Reduction::maximum) return false;
  int device = 0;
  check(cudaGetDevice(&device));
  auto& held = detail::Access::device_link(ranks);
  if (!held) held = std::make_shared<Link>(ranks, device);
  Link& link = *static_cast<Link*>(held.get());
  // This also shows a rank that has failed, which NCCL would wait for.
  if (ranks.allreduce(!link.serves(device), Reduction::maximum)) return false;
  link.allreduce(ranks, values, count, type, reduction, static_cast<cudaStream_t>(native()));
  return true;
}

}  // namespace hasten::gpu
