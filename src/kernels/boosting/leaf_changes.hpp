// What a change of weights does to exact sums of leaves. A leaf counts as its value times its
// tree's weight, rounded to float32 as in a prediction, so a sum depends on the present weights
// alone.
#pragma once

#include "kernels/boosting.hpp"
#include "kernels/trees/flat_forest.hpp"

namespace hasten {

/// In fixed point.
struct alignas(16) LeafChange {
  std::int64_t kept;   ///< In the sums.
  std::int64_t shown;  ///< From the earlier sums to the scores.
};

/// `scale` is a power of two, so the product is exact.
HASTEN_SHARED std::int64_t to_fixed(float score, float scale) {
  return static_cast<std::int64_t>(score * scale);
}

/// For each leaf of the forest, in the order of its values.
template <class Key>
std::vector<LeafChange> leaf_changes(const FlatForest<Key>& forest,
                                     std::span<const Reweighing> weights,
                                     std::span<const float> scales) {
  std::vector<LeafChange> changes;
  changes.reserve(forest.leaf_numbers.size());
  for (std::size_t t = 0; t < weights.size(); ++t) {
    const FlatTree& tree = forest.trees[t];
    for (const float value : std::span(&forest.float_values[tree.first_value], tree.leaves)) {
      const auto at = [&](float weight) { return to_fixed(value * weight, scales[tree.output]); };
      const std::int64_t before = at(weights[t].before);
      changes.push_back({at(weights[t].after) - before, at(weights[t].shown) - before});
    }
  }
  return changes;
}

}  // namespace hasten
