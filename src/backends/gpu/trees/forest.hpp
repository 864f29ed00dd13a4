#pragma once

#include "backends/gpu/trees/pieces.hpp"

namespace hasten::gpu {

/// Trees in device memory. A thread sends one row down them all, in order.
class Forest {
 public:
  Forest(Queue& queue, Rules rules, std::span<const Tree> trees);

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

}  // namespace hasten::gpu
