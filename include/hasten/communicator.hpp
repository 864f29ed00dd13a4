// Every operation begins with a short exchange in which the ranks compare what they are about to
// do. So a rank that has failed, or is out of step, gives the others an error and not a hang.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "hasten/errors.hpp"
#include "hasten/transport.hpp"

namespace hasten {

/// The last three are for integers.
enum class Reduction : std::uint8_t { sum, minimum, maximum, bit_and, bit_or, bit_xor };

namespace detail {

struct Access;

/// Sets each of `count` elements of `lower` to its combination with that of `upper`.
struct Combination {
  std::size_t element_bytes = 1;
  std::function<void(void* lower, const void* upper, std::size_t count)> apply;
};

template <class T, class Operation>
  requires std::is_trivially_copyable_v<T> && std::is_invocable_r_v<T, const Operation&, T, T>
Combination combination_of(Operation operation) {
  return {sizeof(T), [operation](void* lower, const void* upper, std::size_t count) {
            T* own = static_cast<T*>(lower);
            const T* other = static_cast<const T*>(upper);
            for (std::size_t i = 0; i < count; ++i)
              own[i] = static_cast<T>(operation(own[i], other[i]));
          }};
}

template <class T>
  requires std::is_arithmetic_v<T>
Combination combination_of(Reduction reduction) {
  if (reduction == Reduction::sum) return combination_of<T>(std::plus());
  if (reduction == Reduction::minimum) return combination_of<T>(std::ranges::min);
  if (reduction == Reduction::maximum) return combination_of<T>(std::ranges::max);
  if constexpr (std::is_integral_v<T>) {
    if (reduction == Reduction::bit_and) return combination_of<T>(std::bit_and());
    if (reduction == Reduction::bit_or) return combination_of<T>(std::bit_or());
    return combination_of<T>(std::bit_xor());
  }
  throw InvalidInput("a bitwise reduction needs integers");
}

}  // namespace detail

struct CommunicatorOptions {
  /// The longest wait for another rank, and so the longest that one may work alone.
  std::chrono::duration<double> timeout = std::chrono::minutes(30);
  /// Optional. It is called often during a wait, and may throw.
  std::function<void()> while_waiting{};
};

/// The processes, or ranks, that fit one model together. Every rank makes the same calls in the
/// same order, on one thread at a time, and gets the same bits back. All ranks lay out their types
/// alike. After a `ClusterError` other than `RankFailure`, every later call throws.
class Communicator {
 public:
  /// Of one rank, whose operations return at once.
  Communicator() = default;
  explicit Communicator(std::unique_ptr<Transport> transport, CommunicatorOptions options = {});

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// `how` is a `Reduction`, or a function of two values that is associative and commutative.
  template <class T, std::size_t Extent, class How>
  void allreduce(std::span<T, Extent> values, const How& how) {
    if (size_ > 1) allreduce_bytes(std::as_writable_bytes(values), detail::combination_of<T>(how));
  }
  template <class T, class How>
  void allreduce(std::vector<T>& values, const How& how) {
    allreduce(std::span(values), how);
  }
  template <class T, class How>
    requires std::is_trivially_copyable_v<T> && (!std::ranges::range<T>)
  [[nodiscard]] T allreduce(T value, const How& how) {
    allreduce(std::span(&value, 1), how);
    return value;
  }

  /// Every rank's values, joined in rank order. Their numbers may differ.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  [[nodiscard]] std::vector<T> allgather(std::vector<T> values) {
    if (size_ == 1) return values;
    std::vector<T> all;
    allgather_bytes(std::as_bytes(std::span(values)), room_in(all));
    return all;
  }

  template <class T, std::size_t Extent>
    requires std::is_trivially_copyable_v<T>
  void broadcast(std::span<T, Extent> values, int root) {
    broadcast_bytes(std::as_writable_bytes(values), root);
  }

  /// Hands values to the next rank, and returns those of the one before. The last feeds the first.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  [[nodiscard]] std::vector<T> pass_on(std::vector<T> values) {
    if (size_ == 1) return values;
    std::vector<T> received;
    pass_on_bytes(std::as_bytes(std::span(values)), room_in(received));
    return received;
  }

  void barrier();

  /// In place of whatever operation the others are in, or begin next: all ranks throw
  /// `RankFailure`, for the lowest that called this.
  [[noreturn]] void fail(const std::string& reason);

  /// Runs `work` on every rank. If it throws on one, all throw `RankFailure`.
  void together(const std::function<void()>& work);

  /// Whether an operation was cut short, so that the ranks can no longer meet.
  [[nodiscard]] bool is_broken() const { return is_cut_short_; }
  /// Of payload and headers, by this rank.
  [[nodiscard]] std::uint64_t bytes_sent() const { return bytes_sent_; }

 private:
  friend struct detail::Access;
  struct Header;
  class Link;
  using Room = std::function<void*(std::size_t bytes)>;

  template <class T>
  static Room room_in(std::vector<T>& values) {
    return [&values](std::size_t bytes) {
      values.resize(bytes / sizeof(T));
      return values.data();
    };
  }

  /// A ring takes large buffers, and recursive doubling small ones.
  void allreduce_bytes(std::span<std::byte> bytes, const detail::Combination& combination);
  void allgather_bytes(std::span<const std::byte> own, const Room& room);
  void broadcast_bytes(std::span<std::byte> bytes, int root);
  void pass_on_bytes(std::span<const std::byte> own, const Room& room);
  void operate(Header header, const std::function<void(Link&)>& rest);
  /// For a wait that began at `since`: throws once that is too long ago.
  void check_wait(std::chrono::steady_clock::time_point since, const std::string& awaited);

  std::unique_ptr<Transport> transport_;
  CommunicatorOptions options_;
  int rank_ = 0;
  int size_ = 1;
  bool is_cut_short_ = false;
  std::uint64_t bytes_sent_ = 0;
  std::vector<std::byte> scratch_;
  std::shared_ptr<void> device_link_;  ///< A GPU backend's own connections between the ranks.
};

/// The communicator of a process that works alone. Threads may share it.
Communicator& single_rank();

}  // namespace hasten
