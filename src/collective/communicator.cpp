#include "hasten/communicator.hpp"

#include <array>
#include <numeric>
#include <sstream>

#include "collective/schedules.hpp"

namespace hasten {
namespace {

using Clock = std::chrono::steady_clock;
using collective::Bytes;

constexpr std::size_t longest_transfer = std::size_t{1} << 24;
/// With less than this for each rank, the ring's many steps cost more than it saves.
constexpr std::size_t least_ring_piece = std::size_t{16} << 10;
constexpr std::size_t longest_reason = std::size_t{1} << 16;
constexpr int nobody = -1;

}  // namespace

enum class Operation : std::uint8_t { allreduce, allgather, broadcast, pass_on, barrier, failure };

/// What a run of ranks is about to do. A short allreduce travels inside it.
struct Communicator::Header {
  Operation operation = Operation::allreduce;
  std::uint64_t bytes = 0;
  std::uint64_t detail = 0;  ///< The size of an element, or the root.
  Bytes carried{};
  const detail::Combination* combination = nullptr;
  const std::string* reason = nullptr;
};

class Communicator::Link final : public collective::Wire {
 public:
  explicit Link(Communicator& owner)
      : Wire(owner.rank_, owner.size_, owner.scratch_), owner_(owner) {}

  void exchange(Transfer rest) override {
    owner_.bytes_sent_ += rest.sent.size();
    while (!rest.sent.empty() || !rest.received.empty()) {
      const Transfer part{rest.to, rest.sent.first(std::min(rest.sent.size(), longest_transfer)),
                          rest.from,
                          rest.received.first(std::min(rest.received.size(), longest_transfer))};
      const auto since = Clock::now();
      owner_.transport_->exchange(
          part, [&](int peer) { owner_.check_wait(since, "rank " + std::to_string(peer)); });
      rest.sent = rest.sent.subspan(part.sent.size());
      rest.received = rest.received.subspan(part.received.size());
    }
  }

  static constexpr std::size_t most_carried = 192;

  /// Throws unless every rank has the same header, and none has failed.
  void agree(const Header& header) {
    Packet packet{{header.bytes, header.detail, static_cast<std::uint64_t>(header.operation)},
                  rank};
    if (header.reason != nullptr) packet.failed = rank;
    std::ranges::copy(header.carried, packet.carried.begin());
    const auto merge = [&](void* lower, const void* upper, std::size_t) {
      Packet& own = *static_cast<Packet*>(lower);
      const Packet& other = *static_cast<const Packet*>(upper);
      if (own.failed == nobody && other.failed != nobody) {
        own.failed = other.failed;
        own.call = other.call;
      }
      if (own.odd == nobody) own.odd = own.call != other.call ? other.first : other.odd;
      const bool is_mine = own.call[0] == header.bytes && own.call[1] == header.detail;
      if (own.failed == nobody && own.odd == nobody && is_mine && !header.carried.empty())
        header.combination->apply(own.carried.data(), other.carried.data(),
                                  header.bytes / header.detail);
    };
    collective::reduce_by_doubling(*this, std::as_writable_bytes(std::span(&packet, 1)),
                                   {sizeof packet, merge});
    if (packet.failed != nobody) {
      std::string reason = packet.failed == rank ? *header.reason : std::string();
      reason.resize(packet.call[0]);
      collective::broadcast_by_doubling(*this, std::as_writable_bytes(std::span(reason)),
                                        packet.failed);
      throw RankFailure(packet.failed, reason);
    }
    if (packet.odd != nobody)
      throw RankFailure(packet.odd, "it makes another collective call than rank 0");
    std::copy_n(packet.carried.begin(), header.carried.size(), header.carried.begin());
  }

 private:
  struct Packet {
    std::array<std::uint64_t, 3> call;  ///< That of the first rank, or of the one that failed.
    int first;
    int failed = nobody;
    int odd = nobody;
    alignas(64) std::array<std::byte, most_carried> carried{};
  };

  Communicator& owner_;
};

Communicator::Communicator(std::unique_ptr<Transport> transport, CommunicatorOptions options)
    : transport_(std::move(transport)),
      options_(std::move(options)),
      rank_(transport_->rank()),
      size_(transport_->size()) {
  if (rank_ < 0 || rank_ >= size_) throw InvalidInput("a rank must be from 0 to the size less one");
  if (!(options_.timeout.count() > 0)) throw InvalidInput("the timeout must be positive");
}

void Communicator::operate(Header header, const std::function<void(Link&)>& rest) {
  if (is_broken()) throw ClusterError("the ranks lost touch in an earlier call");
  try {
    Link link(*this);
    link.agree(header);
    if (rest) rest(link);
  } catch (const RankFailure&) {
    throw;
  } catch (...) {
    // The peers see the transport end, and need not wait for their own timeouts.
    is_cut_short_ = true;
    transport_.reset();
    throw;
  }
}

void Communicator::check_wait(Clock::time_point since, const std::string& awaited) {
  try {
    if (options_.while_waiting) options_.while_waiting();
    if (Clock::now() - since < options_.timeout) return;
    std::ostringstream message;
    message << "rank " << rank_ << " timed out after " << options_.timeout.count()
            << " s of waiting for " << awaited;
    throw ClusterError(message.str());
  } catch (...) {
    is_cut_short_ = true;
    throw;
  }
}

void Communicator::allreduce_bytes(Bytes bytes, const detail::Combination& combination) {
  if (size_ == 1) return;
  if (combination.element_bytes == 0 || bytes.size() % combination.element_bytes != 0)
    throw InvalidInput("the bytes are not a whole number of elements");
  Header header{Operation::allreduce, bytes.size(), combination.element_bytes, {}, &combination};
  if (bytes.size() <= Link::most_carried) {
    header.carried = bytes;
    return operate(header, nullptr);
  }
  const auto reduce = bytes.size() / size_ < least_ring_piece ? collective::reduce_by_doubling
                                                              : collective::reduce_by_ring;
  operate(header, [&](Link& link) { reduce(link, bytes, combination); });
}

void Communicator::allgather_bytes(std::span<const std::byte> own, const Room& room) {
  std::vector<std::size_t> starts(size_ + 1);
  starts[rank_ + 1] = own.size();
  allreduce(starts, Reduction::sum);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const Bytes all(static_cast<std::byte*>(room(starts.back())), starts.back());
  std::ranges::copy(own, all.subspan(starts[rank_]).begin());
  operate({Operation::allgather, all.size()},
          [&](Link& link) { collective::gather_by_doubling(link, all, starts); });
}

void Communicator::broadcast_bytes(Bytes bytes, int root) {
  if (root < 0 || root >= size_) throw InvalidInput("the root is not one of the ranks");
  if (size_ == 1) return;
  operate({Operation::broadcast, bytes.size(), static_cast<std::uint64_t>(root)},
          [&](Link& link) { collective::broadcast_by_doubling(link, bytes, root); });
}

void Communicator::pass_on_bytes(std::span<const std::byte> own, const Room& room) {
  operate({Operation::pass_on}, [&](Link& link) {
    std::array<std::size_t, 2> lengths{own.size()};
    link.exchange({link.next(), std::as_bytes(std::span(lengths).first(1)), link.previous(),
                   std::as_writable_bytes(std::span(lengths).last(1))});
    const Bytes received(static_cast<std::byte*>(room(lengths[1])), lengths[1]);
    link.exchange({link.next(), own, link.previous(), received});
  });
}

void Communicator::barrier() {
  if (size_ > 1) operate({Operation::barrier}, nullptr);
}

void Communicator::fail(const std::string& reason) {
  const std::string kept = reason.substr(0, longest_reason);
  if (size_ > 1)
    operate({.operation = Operation::failure, .bytes = kept.size(), .reason = &kept}, nullptr);
  throw RankFailure(rank_, kept);
}

void Communicator::together(const std::function<void()>& work) {
  try {
    work();
  } catch (const RankFailure&) {
    throw;
  } catch (const std::exception& error) {
    if (is_broken()) throw;
    fail(error.what());
  }
  barrier();
}

Communicator& single_rank() {
  static auto* const instance = new Communicator;  // Never destroyed: calls may outlive `main`.
  return *instance;
}

}  // namespace hasten
