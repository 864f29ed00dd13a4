#include "collective/schedules.hpp"

#include <bit>
#include <set>

namespace hasten {
namespace {

/// Doubling needs a power of two. So the first corners of the cube are pairs of ranks, of which the
/// lower acts for both.
class Cube {
 public:
  Cube(int rank, int size)
      : corners(static_cast<int>(std::bit_floor(static_cast<unsigned>(size)))),
        pairs_(size - corners),
        rank_(rank) {}

  [[nodiscard]] int corner_of(int rank) const {
    return rank < 2 * pairs_ ? rank / 2 : rank - pairs_;
  }
  /// The first rank of a corner; or the number of ranks, for the number of corners.
  [[nodiscard]] int rank_at(int corner) const { return corner + std::min(corner, pairs_); }
  [[nodiscard]] int own() const { return corner_of(rank_); }
  [[nodiscard]] int across(int bit) const { return rank_at(own() ^ bit); }
  [[nodiscard]] bool is_paired() const { return rank_ < 2 * pairs_; }
  [[nodiscard]] bool acts() const { return rank_at(own()) == rank_; }
  [[nodiscard]] int partner() const { return rank_ ^ 1; }

  int corners;

 private:
  int pairs_;
  int rank_;
};

}  // namespace

std::vector<int> peers_of(int rank, int size) {
  if (rank < 0 || rank >= size) throw InvalidInput("a rank must be from 0 to the size less one");
  const Cube cube(rank, size);
  std::set peers{(rank + 1) % size, (rank + size - 1) % size};
  for (int bit = 1; cube.acts() && bit < cube.corners; bit *= 2) peers.insert(cube.across(bit));
  peers.erase(rank);
  return {peers.begin(), peers.end()};
}

namespace collective {
namespace {

/// What arrives is then still in a cache when it is combined and sent on.
constexpr std::size_t ring_piece_bytes = std::size_t{1} << 20;

void send(Wire& wire, int to, Bytes bytes) { wire.exchange({.to = to, .sent = bytes}); }
void receive(Wire& wire, int from, Bytes bytes) {
  wire.exchange({.from = from, .received = bytes});
}

void combine(const Combination& combination, Bytes lower, Bytes upper) {
  combination.apply(lower.data(), upper.data(), lower.size() / combination.element_bytes);
}

void ring_once(Wire& wire, Bytes bytes, const Combination& combination) {
  const std::size_t count = bytes.size() / combination.element_bytes;
  const auto piece = [&](int steps_back) {
    const std::size_t number = (wire.rank + 2 * wire.size - steps_back) % wire.size;
    const std::size_t first = count * number / wire.size;
    return bytes.subspan(first * combination.element_bytes,
                         (count * (number + 1) / wire.size - first) * combination.element_bytes);
  };
  for (int step = 0; step < 2 * (wire.size - 1); ++step) {
    const bool reduces = step < wire.size - 1;
    const Bytes due = piece(step + 1);
    const Bytes received = reduces ? wire.scratch(due.size()) : due;
    wire.exchange({wire.next(), piece(step), wire.previous(), received});
    if (reduces) combine(combination, due, received);
  }
}

}  // namespace

Bytes Wire::scratch(std::size_t bytes) {
  constexpr std::size_t alignment = 64;
  scratch_.resize(std::max(scratch_.size(), bytes + alignment));
  void* first = scratch_.data();
  std::size_t room = scratch_.size();
  return {static_cast<std::byte*>(std::align(alignment, bytes, first, room)), bytes};
}

void reduce_by_doubling(Wire& wire, Bytes bytes, const Combination& combination) {
  const Cube cube(wire.rank, wire.size);
  if (!cube.acts()) {
    send(wire, cube.partner(), bytes);
    return receive(wire, cube.partner(), bytes);
  }
  const Bytes other = wire.scratch(bytes.size());
  if (cube.is_paired()) {
    receive(wire, cube.partner(), other);
    combine(combination, bytes, other);
  }
  for (int bit = 1; bit < cube.corners; bit *= 2) {
    wire.exchange({cube.across(bit), bytes, cube.across(bit), other});
    if ((cube.own() & bit) == 0) {
      combine(combination, bytes, other);
    } else {
      combine(combination, other, bytes);
      std::ranges::copy(other, bytes.begin());
    }
  }
  if (cube.is_paired()) send(wire, cube.partner(), bytes);
}

void reduce_by_ring(Wire& wire, Bytes bytes, const Combination& combination) {
  const std::size_t element = combination.element_bytes;
  const std::size_t slab =
      std::max<std::size_t>(ring_piece_bytes / element, 1) * element * wire.size;
  for (std::size_t first = 0; first < bytes.size(); first += slab)
    ring_once(wire, bytes.subspan(first, std::min(slab, bytes.size() - first)), combination);
}

void gather_by_doubling(Wire& wire, Bytes all, std::span<const std::size_t> starts) {
  const Cube cube(wire.rank, wire.size);
  const auto of_ranks = [&](int first, int end) {
    return all.subspan(starts[first], starts[end] - starts[first]);
  };
  if (!cube.acts()) {
    send(wire, cube.partner(), of_ranks(wire.rank, wire.rank + 1));
    return receive(wire, cube.partner(), all);
  }
  if (cube.is_paired()) receive(wire, cube.partner(), of_ranks(wire.rank + 1, wire.rank + 2));
  for (int bit = 1; bit < cube.corners; bit *= 2) {
    const auto held_by = [&](int corner) {
      const int first = corner / bit * bit;
      return of_ranks(cube.rank_at(first), cube.rank_at(first + bit));
    };
    wire.exchange(
        {cube.across(bit), held_by(cube.own()), cube.across(bit), held_by(cube.own() ^ bit)});
  }
  if (cube.is_paired()) send(wire, cube.partner(), all);
}

void broadcast_by_doubling(Wire& wire, Bytes bytes, int root) {
  const Cube cube(wire.rank, wire.size);
  if (!cube.acts()) return (wire.rank == root ? send : receive)(wire, cube.partner(), bytes);
  const bool acts_for_root = cube.is_paired() && cube.partner() == root;
  if (acts_for_root) receive(wire, root, bytes);
  const int distance = cube.own() ^ cube.corner_of(root);
  for (int bit = 1; bit < cube.corners; bit *= 2) {
    if (distance < 2 * bit) (distance < bit ? send : receive)(wire, cube.across(bit), bytes);
  }
  if (cube.is_paired() && !acts_for_root) send(wire, cube.partner(), bytes);
}

}  // namespace collective
}  // namespace hasten
