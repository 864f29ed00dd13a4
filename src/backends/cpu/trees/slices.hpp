// Sends 512 rows through a tree at once, with a bit for each row: a "plane" of 64 bytes.
//
// A feature's values are first ranked among the bounds that the trees set on it. Planes that say
// whether each half of a rank is at least 0, 1, ... 15 then give any split's test in one step.
//
// With the leaves numbered from left to right, let F(i) be the rows whose leaf is at least i. A
// split whose leaves run from `first` to `end`, and on its right from `middle`, has
//
//   F(middle) = F(end) | (F(first) & test).
//
// Bit k of a row's leaf changes at each multiple of 2^k, so it is the XOR of F over them. The cost
// is a few instructions for each split, whatever the depth, which pays for trees that are not huge.
#pragma once

#include "backends/cpu/trees/routines.hpp"
#include "kernels/trees/flat_forest.hpp"

namespace hasten::cpu {

inline constexpr Index most_sliced_leaves = 1024;
inline constexpr Index most_planes = 65536 / plane_words;

/// Consecutive trees whose planes are made together. The first plane is all zeros, and the planes
/// of a tree's sets follow the last.
struct Stage {
  Range trees;
  bool is_sliced = false;
  Range columns{};
  Index planes = 0;
};

template <class Key>
struct Slices {
  explicit Slices(const FlatForest<Key>& forest);

  /// Of a block, in steps of a walk.
  [[nodiscard]] Index cost(const Stage& stage, Range chosen) const;

  std::vector<Stage> stages;
  std::vector<SlicedColumn> columns;
  std::vector<Key> bounds;
  std::vector<SlicedTree> trees;  ///< One for each of the forest's.
  std::vector<SlicedSplit> splits;
  std::vector<SlicedSet> sets;
  std::vector<PlaneTest> set_tests;
  std::vector<Index> cost_before;  ///< For each tree, and one more.
};

template <class Key>
const Slices<Key>& slices_of(const Ensemble& model, const FlatForest<Key>& forest) {
  return layouts_of(model).get(sizeof(Key) == 4 ? Layout::narrow_slices : Layout::wide_slices,
                               [&] { return Slices<Key>(forest); });
}

}  // namespace hasten::cpu
