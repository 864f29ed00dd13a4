// How bytes get from one rank to another. A `Communicator` builds its operations on this.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace hasten {

/// A send and a receive that run at the same time. One with no bytes does not happen. The other
/// side knows each length, which is at most 2^24.
struct Transfer {
  int to = 0;
  std::span<const std::byte> sent{};
  int from = 0;
  std::span<std::byte> received{};
};

class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// While it waits, this calls waiting(peer) at least ten times a second, which may throw. It
  /// throws `ClusterError` if a peer is gone.
  virtual void exchange(const Transfer& transfer, const std::function<void(int)>& waiting) = 0;
};

/// The only ranks with which `rank` exchanges bytes: about log2(size) + 2, in rising order.
std::vector<int> peers_of(int rank, int size);

/// One for each of `size` threads of this process.
std::vector<std::unique_ptr<Transport>> thread_transports(int size);

/// The library links no MPI, and is handed the caller's. Handles are integers or pointers, as that
/// has them, converted to `std::uintptr_t`.
struct MpiLibrary {
  void* isend = nullptr;  ///< The addresses of `MPI_Isend` and so on.
  void* irecv = nullptr;
  void* test = nullptr;
  void* cancel = nullptr;
  std::uintptr_t byte = 0;  ///< `MPI_BYTE`
};

/// Over a communicator that carries no other messages, such as a duplicate. If an exchange is cut
/// short, MPI may still be using its buffers, and the job must be aborted.
std::unique_ptr<Transport> mpi_transport(int rank, int size, const MpiLibrary& library,
                                         std::uintptr_t communicator);

/// Over connected stream sockets, one for each of `peers_of(rank, size)`. It borrows them, and
/// shuts them down when it ends, which tells the peers.
std::unique_ptr<Transport> socket_transport(int rank, int size, std::span<const int> sockets);

}  // namespace hasten
