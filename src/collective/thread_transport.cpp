#include <condition_variable>
#include <mutex>
#include <utility>

#include "hasten/errors.hpp"
#include "hasten/transport.hpp"

namespace hasten {
namespace {

/// A receiver copies straight from the sender's memory.
struct Board {
  struct Offer {
    int to = 0;
    std::span<const std::byte> bytes{};
    bool is_gone = false;
  };

  std::vector<Offer> offers;
  std::mutex mutex{};
  std::condition_variable changed{};
};

class ThreadTransport final : public Transport {
 public:
  ThreadTransport(std::shared_ptr<Board> board, int rank) : board_(std::move(board)), rank_(rank) {}
  ~ThreadTransport() override { leave(); }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(board_->offers.size()); }

  void exchange(const Transfer& transfer, const std::function<void(int)>& waiting) override {
    try {
      complete(transfer, waiting);
    } catch (...) {
      leave();
      throw;
    }
  }

 private:
  void complete(Transfer transfer, const std::function<void(int)>& waiting) {
    std::unique_lock lock(board_->mutex);
    Board::Offer& own = board_->offers[rank_] = {transfer.to, transfer.sent};
    board_->changed.notify_all();
    for (;;) {
      Board::Offer& offer = board_->offers[transfer.from];
      if (!transfer.received.empty() && offer.to == rank_ && !offer.bytes.empty()) {
        std::ranges::copy(std::exchange(offer.bytes, {}),
                          std::exchange(transfer.received, {}).begin());
        board_->changed.notify_all();
      }
      if (transfer.received.empty() && own.bytes.empty()) return;
      const int peer = transfer.received.empty() ? transfer.to : transfer.from;
      if (board_->offers[peer].is_gone)
        throw ClusterError("rank " + std::to_string(peer) + " is gone");
      if (board_->changed.wait_for(lock, std::chrono::milliseconds(20)) ==
          std::cv_status::timeout) {
        lock.unlock();
        waiting(peer);
        lock.lock();
      }
    }
  }

  void leave() {
    const std::scoped_lock lock(board_->mutex);
    board_->offers[rank_] = {.is_gone = true};
    board_->changed.notify_all();
  }

  std::shared_ptr<Board> board_;
  int rank_;
};

}  // namespace

std::vector<std::unique_ptr<Transport>> thread_transports(int size) {
  if (size < 1) throw InvalidInput("there must be a rank");
  const auto board = std::make_shared<Board>();
  board->offers.resize(size);
  std::vector<std::unique_ptr<Transport>> transports(size);
  for (int rank = 0; rank < size; ++rank)
    transports[rank] = std::make_unique<ThreadTransport>(board, rank);
  return transports;
}

}  // namespace hasten
