#pragma once

#include "backends/cpu/forest/keys.hpp"
#include "core/buffer.hpp"
#include "kernels/forest/summary.hpp"

namespace hasten::cpu {

/// A tree's rows, node by node, rising within each. A split moves them from one copy to the other.
class RowStore {
 public:
  void start(const RowSample& sample, const TreeTargets& targets) {
    const Index count = std::ssize(sample.rows);
    has_targets_ = targets.outputs == 1;
    for (Copy& copy : copies_) {
      copy.rows.reserve(count);
      copy.weights.reserve(count);
      copy.targets.reserve(count);
    }
    std::ranges::copy(sample.rows, copies_[0].rows.data());
    std::ranges::copy(sample.weights, copies_[0].weights.data());
    for (Index i = 0; i < count; ++i)
      copies_[0].targets[i] = targets.values[sample.rows[i] * targets.outputs];
  }

  /// One level down are those of its children.
  [[nodiscard]] WeightedRows of(const OpenNode& node, Index down = 0) const {
    const Copy& copy = copies_[(node.depth + down) % 2];
    return WeightedRows{copy.rows.span(), copy.weights.data(),
                        has_targets_ ? copy.targets.data() : nullptr}
        .part(node.first, node.summary.rows);
  }

  /// Returns the former places of the highest key on the left, and of the lowest on the right.
  std::pair<Index, Index> divide(const OpenNode& node, const SplitKey* keys, SplitKey last_left,
                                 Index left_rows) {
    const Copy& from = copies_[node.depth % 2];
    const Copy& to = copies_[1 - node.depth % 2];
    // Keys on the wrong side wrap around, to beyond all those on the right one.
    auto below = std::numeric_limits<std::uint64_t>::max();
    auto above = below;
    Index lefts = node.first;
    Index rights = node.first + left_rows;
    for (Index at = node.first, end = at + node.summary.rows; at < end; ++at, ++keys) {
      const Index is_left = -Index{*keys <= last_left};
      const Index place = rights ^ ((lefts ^ rights) & is_left);
      to.rows[place] = from.rows[at];
      to.weights[place] = from.weights[at];
      to.targets[place] = from.targets[at];
      lefts -= is_left;
      rights += 1 + is_left;
      const std::uint32_t gap =
          static_cast<std::uint32_t>(last_left) - static_cast<std::uint32_t>(*keys);
      const auto own = static_cast<std::uint64_t>(at - node.first);
      below = at_most(below, std::uint64_t{gap} << 32 | own);
      above = at_most(above, std::uint64_t{~gap} << 32 | own);
    }
    return {below & 0xffffffff, above & 0xffffffff};
  }

 private:
  struct Copy {
    Buffer<std::int32_t> rows;
    Buffer<double> weights;
    Buffer<double> targets;  ///< Of the first output.
  };

  Copy copies_[2];
  bool has_targets_ = false;
};

}  // namespace hasten::cpu
