#pragma once

#include "core/buffer.hpp"
#include "kernels/manifold/cells.hpp"

namespace hasten::cpu {

class CellTree {
 public:
  CellTree(Index rows, int dimensions, float angle);

  /// The places have `place_stride` values each.
  void build(const float* places);

  /// The cells in use are the last, from `first_cell`.
  [[nodiscard]] std::span<const Cell> cells() const { return cells_.span(); }
  [[nodiscard]] std::uint32_t first_cell() const { return first_cell_; }
  /// The rows in the order of their leaves.
  [[nodiscard]] const std::int32_t* order() const { return order_.data(); }

 private:
  struct Keyed {
    std::uint64_t key;
    std::int32_t row;
  };
  template <int Dimensions>
  void build_in(const float* places);
  template <int Dimensions>
  void write_cells(const RootCell& root, const float* places);

  Index rows_;
  int dimensions_;
  float angle_;
  Buffer<Keyed> keys_;
  Buffer<std::int32_t> order_;
  Buffer<Cell> cells_;
  std::uint32_t first_cell_ = 0;
};

}  // namespace hasten::cpu
