#pragma once

#include "backends/gpu/trees/pieces.hpp"

namespace hasten::gpu {

struct Walk;

/// Trees in device memory. A thread sends one row down them all, in order.
class Forest {
 public:
  Forest(Queue& queue, Rules rules, std::span<const Tree> trees);

  [[nodiscard]] Walk walk(const Piece& piece) const;
  /// `scores` are of the rules' type, with the outputs `stride` apart, for all of a table's rows.
  void add_leaves(const Piece& piece, void* scores, Index stride) const;
  /// `leaves` has a place for each tree, row after row.
  void find_leaves(const Piece& piece, std::int32_t* leaves) const;

  /// A set of categories is a list of keys, at each of which values change sides.
  struct Node {
    std::uint64_t
        bits;  ///< The least key that goes right, or a leaf's value, or the first of a list.
    std::int32_t feature;
    std::int32_t left;
    std::int32_t right;
    std::int32_t list_size : 31;  ///< Negative for a numerical split.
    std::uint32_t missing_left : 1;
  };
  struct Root {
    Index first_node;
    Index output;
  };

 private:
  Queue& queue_;
  Rules rules_;
  Array<Root> roots_;
  Array<Node> nodes_;
  Array<std::uint64_t> lists_;
};

/// What a kernel needs to send a piece's rows down a forest.
struct Walk {
  DeviceRows rows;
  const Forest::Root* roots;
  const Forest::Node* nodes;
  const std::uint64_t* lists;
  Index trees;

  template <class Key>
  HASTEN_DEVICE bool goes_right(Index row, const Forest::Node& node) const {
    const Key key = rows.key<Key>(row, node.feature);
    if (key == missing_key<Key>) return node.missing_left == 0;
    if (node.list_size < 0) return key >= node.bits;
    return first_not(0, node.list_size, [&](int i) { return lists[node.bits + i] <= key; }) % 2 ==
           1;
  }

  template <class Key>
  HASTEN_DEVICE std::int32_t leaf_of(Index row, const Forest::Node* tree) const {
    std::int32_t at = 0;
    for (Forest::Node node = tree[0]; node.left >= 0; node = tree[at])
      at = goes_right<Key>(row, node) ? node.right : node.left;
    return at;
  }
};

}  // namespace hasten::gpu
