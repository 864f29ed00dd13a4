#include <chrono>
#include <map>
#include <thread>

#include "core/system.hpp"
#include "hasten/errors.hpp"
#include "hasten/transport.hpp"

namespace hasten {
namespace {

using Clock = std::chrono::steady_clock;

/// Waking from a sleep takes longer than most answers do.
constexpr std::chrono::microseconds busy_wait{200};
constexpr int sleep_milliseconds = 50;

class SocketTransport final : public Transport {
 public:
  SocketTransport(int rank, int size, std::span<const int> sockets) : rank_(rank), size_(size) {
    const std::vector<int> peers = peers_of(rank, size);
    if (peers.size() != sockets.size()) throw InvalidInput("there must be a socket for each peer");
    for (std::size_t i = 0; i < peers.size(); ++i) sockets_[peers[i]] = sockets[i];
  }
  ~SocketTransport() override {
    for (const auto& [peer, socket] : sockets_) os::shut_down(socket);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void exchange(const Transfer& transfer, const std::function<void(int)>& waiting) override {
    auto [to, sent, from, received] = transfer;
    for (auto moved_at = Clock::now(); !sent.empty() || !received.empty();) {
      const int out = sent.empty() ? -1 : sockets_.at(to);
      const int in = received.empty() ? -1 : sockets_.at(from);
      const std::size_t written = out < 0 ? 0 : moved(os::send_some(out, sent), to);
      const std::size_t read = in < 0 ? 0 : moved(os::receive_some(in, received), from);
      sent = sent.subspan(written);
      received = received.subspan(read);
      if (written + read > 0) {
        moved_at = Clock::now();
      } else if (Clock::now() - moved_at < busy_wait) {
        std::this_thread::yield();
      } else if (!os::wait_for_sockets(out, in, sleep_milliseconds)) {
        waiting(in < 0 ? to : from);
      }
    }
  }

 private:
  [[nodiscard]] std::size_t moved(long bytes, int peer) const {
    if (bytes >= 0) return bytes;
    throw ClusterError("rank " + std::to_string(rank_) + " lost its connection to rank " +
                       std::to_string(peer));
  }

  int rank_;
  int size_;
  std::map<int, int> sockets_;
};

}  // namespace

std::unique_ptr<Transport> socket_transport(int rank, int size, std::span<const int> sockets) {
  return std::make_unique<SocketTransport>(rank, size, sockets);
}

}  // namespace hasten
