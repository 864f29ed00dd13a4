#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace hasten {

enum class Reduction : std::uint8_t { sum, minimum, maximum };

/// The processes, or ranks, that fit one model together. Every rank makes the same calls in the
/// same order, and gets the same bits back. Rows count in rank order.
class Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  virtual void allreduce(std::span<double> values, Reduction reduction) = 0;
  virtual void allreduce(std::span<std::int64_t> values, Reduction reduction) = 0;
  /// Every rank's bytes, joined in rank order. Their lengths may differ.
  virtual std::vector<std::byte> allgather(std::span<const std::byte> bytes) = 0;
  virtual void broadcast(std::span<std::byte> bytes, int root) = 0;
};

/// The communicator of a process that works alone.
Communicator& single_rank();

}  // namespace hasten
