// Rows as trees read them.
#pragma once

#include "backends/gpu/real.hpp"
#include "kernels/boosting.hpp"
#include "kernels/trees.hpp"

namespace hasten::gpu {

/// Rows in device memory. Sparse ones have `offsets`, and rising indices.
struct DeviceRows {
  const void* values = nullptr;
  bool is_float64 = false;
  Index count = 0;
  Index columns = 0;
  Index row_stride = 0;
  Index column_stride = 0;
  const Index* offsets = nullptr;
  const std::int32_t* indices = nullptr;
  Index stored = 0;  ///< Of sparse rows.

  /// The key of a value as a float32 or as a float64, which it may reach by way of float32.
  template <class Key>
  HASTEN_DEVICE Key key_at(Index place, bool rounds = false) const {
    if (!is_float64) return converted<Key>(static_cast<const std::uint32_t*>(values)[place]);
    const std::uint64_t bits = static_cast<const std::uint64_t*>(values)[place];
    if (sizeof(Key) == 4 || !rounds) return converted<Key>(bits);
    return converted<Key>(
        static_cast<std::uint32_t>(ieee::convert<ieee::Double, ieee::Single>(bits)));
  }

  template <class Key>
  HASTEN_DEVICE Key dense_key(Index row, Index column) const {
    return key_at<Key>(row * row_stride + column * column_stride);
  }

  /// Among the values. In a sparse row, that of an absent entry is -1.
  HASTEN_DEVICE Index place_of(Index row, Index column) const {
    if (offsets == nullptr) return row * row_stride + column * column_stride;
    const Index end = offsets[row + 1];
    const Index place = first_not(offsets[row], end, [&](Index e) { return indices[e] < column; });
    return place < end && indices[place] == column ? place : -1;
  }

  template <class Key>
  HASTEN_DEVICE Key key(Index row, Index column) const {
    const Index place = place_of(row, column);
    return offsets != nullptr && place < 0 ? missing_key<Key> : key_at<Key>(place);
  }

 private:
  template <class Key, class Bits>
  static HASTEN_DEVICE Key converted(Bits bits) {
    if constexpr (std::is_same_v<Key, Bits>)
      return key_of(bits);
    else
      return key_of(static_cast<Key>(ieee::convert<FormatOf<Bits>, FormatOf<Key>>(bits)));
  }
};

/// Consecutive rows of a table. They stay on the device for as long as a copy of this does.
struct Piece {
  DeviceRows rows;
  Index first_row = 0;
  std::shared_ptr<void> memory{};
};

using PieceVisitor = std::function<void(const Piece&)>;

/// A table on the device is one piece. One on the host is sent in many, with the precision that the
/// rules read; the next is packed while the device works on the last.
void for_each_piece(Queue& queue, const Table& X, Rules rules, const PieceVisitor& visit);

/// The same for the rows of all blocks.
void for_each_piece(Queue& queue, LabelledBlocks blocks, Rules rules, const PieceVisitor& visit);

/// The device memory that all of a table's pieces would take.
Index bytes_as_pieces(const Table& X, Rules rules);

/// Throws if the rules refuse a value of X, which may be in host memory.
void require_accepted(Queue& queue, const InputRules& input, const Table& X);

}  // namespace hasten::gpu
