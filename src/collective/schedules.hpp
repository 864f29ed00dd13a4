// Who sends what to whom. The ring is Patarasuk and Yuan's (2009); the others double the distance
// each step, as in Thakur, Rabenseifner and Gropp (2005).
#pragma once

#include "hasten/communicator.hpp"

namespace hasten::collective {

using detail::Combination;
using Bytes = std::span<std::byte>;

/// A transport that takes transfers of any length.
class Wire {
 public:
  Wire(int rank, int size, std::vector<std::byte>& scratch)
      : rank(rank), size(size), scratch_(scratch) {}
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  virtual ~Wire() = default;

  virtual void exchange(Transfer transfer) = 0;

  /// Aligned for any type.
  Bytes scratch(std::size_t bytes);
  [[nodiscard]] int next() const { return (rank + 1) % size; }
  [[nodiscard]] int previous() const { return (rank + size - 1) % size; }

  const int rank;
  const int size;

 private:
  std::vector<std::byte>& scratch_;
};

/// log2(size) steps, each with all the bytes. Lower ranks' elements are always on the left.
void reduce_by_doubling(Wire& wire, Bytes bytes, const Combination& combination);

/// Each rank sends less than twice the bytes, in 2 (size - 1) steps.
void reduce_by_ring(Wire& wire, Bytes bytes, const Combination& combination);

/// Rank r's part of `all` is from starts[r] to starts[r + 1], and only its own is filled in.
void gather_by_doubling(Wire& wire, Bytes all, std::span<const std::size_t> starts);

void broadcast_by_doubling(Wire& wire, Bytes bytes, int root);

}  // namespace hasten::collective
