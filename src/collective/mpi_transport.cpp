// MPI's standard fixes its functions' arguments, but not the types of its handles. On the 64-bit
// platforms an integer or a pointer is passed in the same place, so one word serves for either.
#include <array>
#include <chrono>
#include <thread>

#include "hasten/errors.hpp"
#include "hasten/transport.hpp"

namespace hasten {
namespace {

using Clock = std::chrono::steady_clock;
using Handle = std::uintptr_t;
using Start = int(const void* data, int count, Handle type, int peer, int tag, Handle communicator,
                  Handle* request);
using Test = int(Handle* request, int* is_done, void* status);
using Cancel = int(Handle* request);

static_assert(sizeof(Handle) == 8);

/// After this a rank sleeps between looks, and leaves its core to the one that it waits for.
constexpr std::chrono::milliseconds busy_polling{50};

class MpiTransport final : public Transport {
 public:
  MpiTransport(int rank, int size, const MpiLibrary& library, Handle communicator)
      : rank_(rank), size_(size), library_(library), communicator_(communicator) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void exchange(const Transfer& transfer, const std::function<void(int)>& waiting) override {
    const bool receives = !transfer.received.empty();
    const bool sends = !transfer.sent.empty();
    Handle receiving = receives ? start(library_.irecv, transfer.received, transfer.from) : 0;
    Handle sending = sends ? start(library_.isend, transfer.sent, transfer.to) : 0;
    try {
      if (receives) wait(receiving, transfer.from, waiting);
    } catch (...) {
      reinterpret_cast<Cancel*>(library_.cancel)(&receiving);
      throw;
    }
    if (sends) wait(sending, transfer.to, waiting);
  }

 private:
  void check(int code, int peer) const {
    if (code == 0) return;
    throw ClusterError("MPI failed with the code " + std::to_string(code) + " between rank " +
                       std::to_string(rank_) + " and rank " + std::to_string(peer));
  }

  Handle start(void* function, std::span<const std::byte> bytes, int peer) const {
    Handle request = 0;
    check(reinterpret_cast<Start*>(function)(bytes.data(), static_cast<int>(bytes.size()),
                                             library_.byte, peer, 0, communicator_, &request),
          peer);
    return request;
  }

  /// MPI's own wait has no timeout.
  void wait(Handle& request, int peer, const std::function<void(int)>& waiting) const {
    std::array<std::uint64_t, 16> status{};  // More than any `MPI_Status` takes.
    for (const auto since = Clock::now();;) {
      int is_done = 0;
      check(reinterpret_cast<Test*>(library_.test)(&request, &is_done, status.data()), peer);
      if (is_done != 0) return;
      if (Clock::now() - since < busy_polling) {
        std::this_thread::yield();
      } else {
        waiting(peer);
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      }
    }
  }

  int rank_;
  int size_;
  MpiLibrary library_;
  Handle communicator_;
};

}  // namespace

std::unique_ptr<Transport> mpi_transport(int rank, int size, const MpiLibrary& library,
                                         std::uintptr_t communicator) {
  if (library.isend == nullptr || library.irecv == nullptr || library.test == nullptr ||
      library.cancel == nullptr)
    throw InvalidInput("one of MPI's functions is missing");
  return std::make_unique<MpiTransport>(rank, size, library, communicator);
}

}  // namespace hasten
