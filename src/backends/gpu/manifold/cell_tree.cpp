// Each rank among the sorted keys finds the cells that start with it. One running sum then gives
// both where each cell goes and, from whole coordinates, its centre.
#include "backends/gpu/manifold/cell_tree.hpp"

#include "backends/gpu/group.hpp"
#include "kernels/manifold/student.hpp"

namespace hasten::gpu {
namespace {

/// Between the bits of a float and an integer that sorts alike, either way.
HASTEN_DEVICE std::int32_t sortable(std::int32_t bits) {
  return bits < 0 ? bits ^ 0x7fffffff : bits;
}

struct Places {
  const float* values;
  Index rows;
  int dimensions;

  HASTEN_DEVICE const float* of(Index row) const { return values + row * place_stride(dimensions); }
};

/// The least of each coordinate, and of its negative.
struct FindBounds {
  using Bounds = Several<std::int32_t, 6>;
  using Local = Exchange<Bounds>;

  Places places;
  std::int32_t* bounds;

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    const float* place =
        places.of(at_most(item.group() * group_size + item.local(), places.rows - 1));
    Bounds own;
    HASTEN_UNROLL for (int j = 0; j < 3; ++j) {
      const float value = j < places.dimensions ? place[j] : 0;
      own.at[j] = sortable(bits_as<std::int32_t>(value));
      own.at[3 + j] = sortable(bits_as<std::int32_t>(-value));
    }
    own = local.reduce(item, own, [](Bounds a, const Bounds& b) {
      HASTEN_UNROLL for (int k = 0; k < 6; ++k) a.at[k] = at_most(a.at[k], b.at[k]);
      return a;
    });
    if (item.local() != 0) return;
    HASTEN_UNROLL for (int k = 0; k < 6; ++k) atomic_min(bounds + k, own.at[k]);
  }
};

struct WriteKeys {
  Places places;
  float angle;
  const std::int32_t* bounds;
  RootCell* shared_root;
  std::uint64_t* keys;
  std::uint32_t* order;

  HASTEN_DEVICE void operator()(Index row) const {
    float lows[3];
    float highs[3];
    HASTEN_UNROLL for (int j = 0; j < 3; ++j) {
      lows[j] = bits_as<float>(sortable(bounds[j]));
      highs[j] = -bits_as<float>(sortable(bounds[3 + j]));
    }
    const RootCell root(lows, highs, places.dimensions, angle);
    if (row == 0) *shared_root = root;
    keys[row] = root.key(places.of(row));
    order[row] = static_cast<std::uint32_t>(row);
  }
};

struct Sorted {
  Places places;
  const RootCell* root;
  const std::uint64_t* keys;
  const std::uint32_t* order;
  /// A run for the numbers of cells and one for each axis, each with a last entry for its total.
  std::int64_t* sums;

  HASTEN_DEVICE std::int64_t* run(int number) const { return sums + number * (places.rows + 1); }

  /// Calls visit(end, depth) for the cells that start at a rank, from the largest to its leaf.
  template <class Visit>
  HASTEN_DEVICE void for_each_cell(Index rank, const Visit& visit) const {
    const RootCell own = *root;
    const std::uint64_t key = keys[rank];
    Index end = places.rows;
    for (int depth = rank > 0 ? own.shared_depth(keys[rank - 1], key) : -1;
         depth < own.leaf_depth();) {
      end =
          first_not(rank + 1, end, [&](Index k) { return own.shared_depth(key, keys[k]) > depth; });
      depth = own.shared_depth(key, keys[end - 1]);
      visit(end, depth);
    }
  }
};

struct CountCells {
  Sorted sorted;

  HASTEN_DEVICE void operator()(Index rank) const {
    const bool is_row = rank < sorted.places.rows;
    int count = 0;
    if (is_row) sorted.for_each_cell(rank, [&](Index, int) { ++count; });
    sorted.run(0)[rank] = count;
    for (int j = 0; j < sorted.places.dimensions; ++j)
      sorted.run(1 + j)[rank] =
          is_row ? sorted.root->whole(sorted.places.of(sorted.order[rank])[j], j) : 0;
  }
};

struct WriteCells {
  Sorted sorted;
  Cell* cells;

  HASTEN_DEVICE void operator()(Index rank) const {
    const RootCell& root = *sorted.root;
    Cell* out = cells + sorted.run(0)[rank];
    sorted.for_each_cell(rank, [&](Index end, int depth) {
      const bool is_leaf = depth == root.leaf_depth();
      const auto mass = static_cast<float>(end - rank);
      Cell cell{{0, 0, 0},
                mass,
                is_leaf ? -1 : root.opening(depth),
                static_cast<std::uint32_t>(sorted.run(0)[end])};
      HASTEN_UNROLL for (int j = 0; j < 3; ++j) {
        if (j >= sorted.places.dimensions) continue;
        const std::int64_t sum = sorted.run(1 + j)[end] - sorted.run(1 + j)[rank];
        cell.centre[j] = is_leaf ? sorted.places.of(sorted.order[rank])[j]
                                 : root.real(static_cast<float>(sum) / mass, j);
      }
      *out++ = cell;
    });
  }
};

}  // namespace

CellTree::CellTree(Queue& queue, Index rows, int dimensions, float angle)
    : queue_(queue),
      rows_(rows),
      dimensions_(dimensions),
      angle_(angle),
      whole_(queue, {0, rows}),
      bounds_(queue, 6),
      root_(queue, 1),
      keys_(queue, rows),
      order_(queue, rows),
      sums_(queue, (1 + dimensions) * (rows + 1)),
      cells_(queue, 2 * rows) {}

void CellTree::build(const float* values) const {
  const Places places{values, rows_, dimensions_};
  launch(queue_.stream(), ceil_div(rows_, group_size),
         FindBounds{places, bounds_.fill_bytes(0x7f).data()});
  for_each(queue_, rows_,
           WriteKeys{places, angle_, bounds_.data(), root_.data(), keys_.data(), order_.data()});
  whole_.sort(keys_.data(), order_.data(), std::min(dimensions_ * RootCell::bits, 64));
  const Sorted sorted{places, root_.data(), keys_.data(), order_.data(), sums_.data()};
  for_each(queue_, rows_ + 1, CountCells{sorted});
  sum_before_each(queue_, sums_);
  for_each(queue_, rows_, WriteCells{sorted, cells_.data()});
}

}  // namespace hasten::gpu
