#include "backends/cpu/manifold/cell_tree.hpp"

#include <array>

#include "core/radix_sort.hpp"
#include "kernels/manifold/student.hpp"

namespace hasten::cpu {

CellTree::CellTree(Index rows, int dimensions, float angle)
    : rows_(rows),
      dimensions_(dimensions),
      angle_(angle),
      keys_(2 * rows),
      order_(rows),
      cells_(2 * rows) {}

void CellTree::build(const float* places) {
  if (dimensions_ == 1) build_in<1>(places);
  if (dimensions_ == 2) build_in<2>(places);
  if (dimensions_ == 3) build_in<3>(places);
}

template <int Dimensions>
void CellTree::build_in(const float* places) {
  constexpr Index stride = place_stride(Dimensions);
  float lows[3] = {};
  float highs[3] = {};
  for (int j = 0; j < Dimensions; ++j) lows[j] = highs[j] = places[j];
  for (Index row = 1; row < rows_; ++row) {
    for (int j = 0; j < Dimensions; ++j) {
      lows[j] = std::min(lows[j], places[row * stride + j]);
      highs[j] = std::max(highs[j], places[row * stride + j]);
    }
  }
  const RootCell root(lows, highs, Dimensions, angle_);
  for (std::int32_t row = 0; row < rows_; ++row)
    keys_[row] = {root.key(places + row * stride), row};
  radix_sort(keys_.span().first(rows_), keys_.data() + rows_,
             [](const Keyed& keyed) { return keyed.key; });
  write_cells<Dimensions>(root, places);
}

/// From the last key to the first, a cell is complete just after all that are within it. That is
/// preorder, backwards.
template <int Dimensions>
void CellTree::write_cells(const RootCell& root, const float* places) {
  struct Part {
    int depth;
    std::uint32_t next;
    double mass;
    double sums[Dimensions];

    void add(const Part& other) {
      mass += other.mass;
      for (int j = 0; j < Dimensions; ++j) sums[j] += other.sums[j];
    }
  };
  std::array<Part, RootCell::bits + 2> open;
  Part* top = open.data();
  top->depth = -2;
  auto cursor = static_cast<std::uint32_t>(cells_.size());
  for (Index rank = rows_ - 1; rank >= 0; --rank) {
    const std::int32_t row = order_[rank] = keys_[rank].row;
    const float* place = places + Index{row} * place_stride(Dimensions);
    Part part{
        rank > 0 ? root.shared_depth(keys_[rank - 1].key, keys_[rank].key) : -1, cursor, 1, {}};
    std::copy_n(place, Dimensions, part.sums);
    if (part.depth < root.leaf_depth()) {
      if (top->depth == root.leaf_depth()) part.add(*top--);
      Cell& leaf = cells_[--cursor] = {{}, static_cast<float>(part.mass), -1, part.next};
      std::copy_n(place, Dimensions, leaf.centre);
    }
    for (; top->depth > part.depth; --top) {
      part.add(*top);
      part.next = top->next;
      Cell& cell = cells_[--cursor] = {
          {}, static_cast<float>(part.mass), root.opening(top->depth), part.next};
      const double share = 1 / part.mass;
      for (int j = 0; j < Dimensions; ++j)
        cell.centre[j] = static_cast<float>(part.sums[j] * share);
    }
    if (top->depth == part.depth)
      top->add(part);
    else
      *++top = part;
  }
  first_cell_ = cursor;
}

}  // namespace hasten::cpu
