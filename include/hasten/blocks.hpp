// The rows of a fit may lie in many blocks on many ranks. The result is, to rounding, that of one
// block with all of them, and every rank gets the same one.
#pragma once

#include <functional>
#include <optional>

#include "hasten/view.hpp"

namespace hasten {

/// Consecutive rows. Each function says which of the optional parts it reads.
struct Block {
  Table X;
  Doubles weights{};
  DenseView targets{};                     ///< A row for each of X's, on any device.
  std::span<const std::int32_t> labels{};  ///< Class numbers from zero, in host memory.
  /// Its number among the rows of all ranks. By default they count in rank order.
  Index first_row = -1;

  /// For rows that are not in memory. X and `targets` then give only shapes and types, and this
  /// gives the block, which must last until the next is fetched. It is called on the calling
  /// thread, in passes that go through the blocks in order but may skip some.
  std::function<Block()> fetch{};
  /// For those: the sum of the weights, or the rows if there are none. Giving it saves a pass.
  std::optional<double> total_weight{};
};

/// A rank's blocks: at least one, though any may have no rows. On all ranks they have the same
/// columns, type and format.
class Blocks : public std::span<const Block> {
 public:
  using span::span;
  // NOLINTNEXTLINE(google-explicit-constructor): most fits have one
  Blocks(const Block& only) : span(&only, 1) {}
};

}  // namespace hasten
