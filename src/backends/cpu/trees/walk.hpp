// Sends rows down trees.
#pragma once

#include "backends/cpu/boosting/routines.hpp"
#include "backends/cpu/rows.hpp"
#include "hasten/trees.hpp"

namespace hasten::cpu {

/// One worker's view of a run of rows. Sparse rows are spread out, a few at a time.
class Walker {
 public:
  /// Runs of X for `load`, to be walked through `trees`.
  static Chunks runs(const Table& X, std::span<const Tree> trees);

  void load(const Table& X, Range rows);
  /// The leaf that each loaded row reaches.
  std::span<const std::int32_t> walk(const Tree& tree, Rules rules);
  /// For each node, a bit for each loaded row that it would send right. There are at most 32.
  void decide(const Tree& tree, Rules rules, std::vector<std::uint32_t>& masks) const;
  /// Adds the leaves' values to `scores`, whose outputs are `stride` apart.
  template <class T>
  void add_leaves(std::span<const Tree> trees, Rules rules, T* scores, Index stride) {
    for (const Tree& tree : trees) {
      T* score = scores + tree.output * stride;
      for (const std::int32_t leaf : walk(tree, rules))
        *score++ += static_cast<T>(tree.nodes[leaf].value);
    }
  }

 private:
  DenseView rows_;
  std::vector<double> spread_;  ///< NaN but for the entries of `loaded_`.
  CsrView loaded_;
  std::array<std::int32_t, scored_run> leaves_{};
};

}  // namespace hasten::cpu
