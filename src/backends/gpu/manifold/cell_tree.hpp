#pragma once

#include "backends/gpu/sort.hpp"
#include "kernels/manifold/cells.hpp"

namespace hasten::gpu {

/// Built without a word from the host. The root is the first cell, and its `next` ends them.
class CellTree {
 public:
  CellTree(Queue& queue, Index rows, int dimensions, float angle);

  /// The places have `place_stride` values each.
  void build(const float* places) const;

  [[nodiscard]] const Cell* cells() const { return cells_.data(); }
  /// The rows in the order of their leaves.
  [[nodiscard]] const std::uint32_t* order() const { return order_.data(); }

 private:
  Queue& queue_;
  Index rows_;
  int dimensions_;
  float angle_;
  Segments whole_;
  Array<std::int32_t> bounds_;
  Array<RootCell> root_;
  Array<std::uint64_t> keys_;
  Array<std::uint32_t> order_;
  Array<std::int64_t> sums_;
  Array<Cell> cells_;
};

}  // namespace hasten::gpu
