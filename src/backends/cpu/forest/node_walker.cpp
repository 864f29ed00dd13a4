// Users edit their trees, so nothing is kept between calls, and every step is checked.
#include "backends/cpu/backend.hpp"
#include "backends/cpu/forest/packed_tree.hpp"
#include "core/sparse.hpp"
#include "kernels/forest.hpp"

namespace hasten::cpu {
namespace {

/// So many walks side by side keep the memory busy.
constexpr Index least_walks = 256;

[[noreturn]] void throw_corrupt() {
  throw InvalidInput("a tree is corrupt: a node names a feature or a node that it cannot have");
}

/// One worker's runs of rows.
class RunWalker {
 public:
  RunWalker(const Context& context, const FittedTrees& forest, std::span<const PackedTree> packed,
            RowMasks masks)
      : context_(context), forest_(forest), packed_(packed), masks_(masks) {}

  /// Calls visit(tree, row, leaf, its values), for each row in the order of the trees.
  template <class Visit>
  void run(const Table& X, Range rows, const Visit& visit) {
    const Table part = X.slice_rows(rows.first, rows.count);
    if (!packed_.empty()) return run_packed(part.dense(), rows, visit);
    if (!X.is_sparse()) return run_in_place(part.dense(), rows, visit);
    spread_.resize(std::max<Index>(std::ssize(spread_), rows.count * X.columns()));
    const auto spread = [&](float factor) {
      for (Index i = 0; i < rows.count; ++i) {
        for_each_entry(part.sparse(), i, [&](Index column, double value) {
          spread_[i * X.columns() + column] = factor == 0 ? 0 : static_cast<float>(value);
        });
      }
    };
    spread(1);
    run_in_place(row_major(spread_.data(), rows.count, X.columns()), rows, visit);
    spread(0);
  }

 private:
  struct Walk {
    const DecisionTreeView* tree;
    Index at;
    std::int32_t row;
    std::int32_t number;
  };

  [[nodiscard]] bool takes(Index tree, Index row) const {
    return masks_.empty() || !masks_[tree][row];
  }

  template <class Visit>
  void run_packed(const DenseView& X, Range rows, const Visit& visit) {
    keys_.load(X);
    PackedTree::Walk* walks = packed_walks_.reserve(rows.count + PackedTree::lanes);
    std::uint32_t* taken = taken_.reserve(rows.count + 1);
    std::uint32_t* leaves = packed_leaves_.reserve(rows.count);
    for (Index tree = 0, count = 0; tree < std::ssize(packed_); ++tree) {
      if (tree % 32 == 31) checkpoint(context_);
      if (tree == 0 || !masks_.empty()) {
        count = 0;
        for (std::uint32_t i = 0; i < rows.count; ++i) {
          taken[count] = i;
          count += static_cast<Index>(takes(tree, rows.first + i));
        }
      }
      for (Index i = 0; i < count; ++i) walks[i] = {0, taken[i]};
      if (packed_[tree].size() < 4 * count) packed_[tree].prefetch(keys_);
      packed_[tree].descend(keys_, walks, count, leaves);
      for (const std::uint32_t i : std::span(taken, count))
        visit(tree, rows.first + i, packed_[tree].node(leaves[i]), packed_[tree].values(leaves[i]));
    }
  }

  template <class Visit>
  void run_in_place(const DenseView& X, Range rows, const Visit& visit) {
    const Chunks groups{std::ssize(forest_.trees), ceil_div(least_walks, rows.count)};
    Walk* walks = walks_.reserve(groups.step * rows.count + 1);
    Index* leaves = leaves_.reserve(groups.step * rows.count);
    for (Index g = 0; g < groups.count(); ++g) {
      if (g % 16 == 15) checkpoint(context_);
      const auto for_each_pair = [&, trees = groups[g]](const auto& function) {
        std::int32_t number = 0;
        for (Index tree = trees.first; tree < trees.end(); ++tree) {
          for (std::int32_t i = 0; i < rows.count; ++i) {
            if (takes(tree, rows.first + i)) function(tree, i, number++);
          }
        }
        return number;
      };
      std::size_t most_nodes = 0;
      const Index count = for_each_pair([&](Index tree, std::int32_t i, std::int32_t number) {
        walks[number] = {&forest_.trees[tree], 0, i, number};
        most_nodes = std::max(most_nodes, forest_.trees[tree].nodes.size());
      });
      with_type(X.dtype, [&]<class T>(T) { descend<T>(X, walks, count, most_nodes, leaves); });
      for_each_pair([&](Index tree, Index i, Index number) {
        visit(tree, rows.first + i, leaves[number],
              forest_.trees[tree].values.data() + leaves[number] * forest_.width);
      });
    }
  }

  /// Each turn takes every walk one step on, and drops those that have arrived.
  template <class T>
  void descend(const DenseView X, Walk* walks, Index count, std::size_t most_nodes,
               Index* leaves) const {
    for (std::size_t turn = 1; count > 0; ++turn) {
      if (turn > most_nodes) throw_corrupt();
      if (turn % 1024 == 0) checkpoint(context_);
      Index kept = 0;
      for (Index i = 0; i < count; ++i) {
        Walk walk = walks[i];
        const DecisionNodes& nodes = walk.tree->nodes;
        if (static_cast<std::size_t>(walk.at) >= nodes.size()) throw_corrupt();
        const DecisionNode node = nodes[walk.at];
        const Index goes_on = Index{node.left != -1};
        const Index feature = node.feature & -goes_on;
        if (static_cast<std::size_t>(feature) >= static_cast<std::size_t>(X.columns))
          throw_corrupt();
        const auto value = static_cast<float>(
            static_cast<const T*>(X.data)[walk.row * X.row_stride + feature * X.column_stride]);
        const Index goes_left = Index{value <= node.threshold} |
                                (Index{value != value} & Index{node.missing_left != 0});
        leaves[walk.number] = walk.at;
        walk.at = node.right ^ ((node.left ^ node.right) & -goes_left);
        walks[kept] = walk;
        kept += goes_on;
      }
      count = kept;
    }
  }

  const Context& context_;
  const FittedTrees& forest_;
  std::span<const PackedTree> packed_;
  RowMasks masks_;
  std::vector<float> spread_;  ///< Sparse rows; zero between runs.
  Buffer<Walk> walks_;
  Buffer<Index> leaves_;
  KeyRows keys_;
  Buffer<PackedTree::Walk> packed_walks_;
  Buffer<std::uint32_t> taken_;
  Buffer<std::uint32_t> packed_leaves_;
};

class CpuNodeWalker final : public NodeWalker {
 public:
  explicit CpuNodeWalker(const Context& context) : context_(context) {}

  void add_leaves(const FittedTrees& forest, const Table& X, RowMasks masks, double* out) override {
    const auto add = [&](auto width) {
      walk(forest, X, masks, [=](Index, Index row, Index, const double* values) {
        for (Index k = 0; k < width; ++k) out[row * width + k] += values[k];
      });
    };
    if (forest.width == 1) return add(std::integral_constant<Index, 1>{});
    if (forest.width == 2) return add(std::integral_constant<Index, 2>{});
    add(forest.width);
  }

  void find_leaves(const FittedTrees& forest, const Table& X, Index* out) override {
    walk(forest, X, {}, [=, rows = X.rows()](Index tree, Index row, Index leaf, const double*) {
      out[tree * rows + row] = leaf;
    });
  }

 private:
  /// None, unless that pays.
  [[nodiscard]] std::vector<PackedTree> pack(const FittedTrees& forest, const Table& X) const {
    const Index trees = std::ssize(forest.trees);
    Index nodes = 0;
    for (const DecisionTreeView& tree : forest.trees) nodes += std::ssize(tree.nodes);
    if (X.is_sparse() || X.rows() < 64 || 8 * X.rows() < nodes / trees ||
        X.columns() > std::min<Index>(32 * trees, 1 << 12))
      return {};
    std::vector<PackedTree> packed(trees);
    parallel_for(context_, chunks_by_cost(trees, 16 * nodes / trees), [&](Range run, int) {
      for (Index t = run.first; t < run.end(); ++t)
        packed[t] = {forest.trees[t], X.columns(), forest.width};
    });
    if (std::ranges::any_of(packed, &PackedTree::empty)) packed.clear();
    return packed;
  }

  template <class Visit>
  void walk(const FittedTrees& forest, const Table& X, RowMasks masks, const Visit& visit) const {
    const std::vector<PackedTree> packed = pack(forest, X);
    // Long runs use each tree's nodes many times over, while their rows stay in the cache.
    const Index trees = std::ssize(forest.trees);
    const Index values = X.is_sparse() ? std::min<Index>(trees, 16) << 16 : 1 << 17;
    const Index longest = std::clamp<Index>(values / X.columns(), X.is_sparse() ? 1 : 512, 4096);
    const Index threads = std::min<Index>(thread_count(context_), 1 + X.rows() * trees / 4096);
    const Chunks runs{
        X.rows(),
        std::max<Index>(ceil_div(X.rows(), round_up(ceil_div(X.rows() + 1, longest), threads)), 1)};
    PerWorker<std::unique_ptr<RunWalker>> walkers(context_);
    parallel_for(context_, runs, [&](Range rows, int worker) {
      if (!walkers[worker])
        walkers[worker] = std::make_unique<RunWalker>(context_, forest, packed, masks);
      walkers[worker]->run(X, rows, visit);
    });
  }

  Context context_;
};

}  // namespace

std::shared_ptr<NodeWalker> node_walker(const Machine& machine) {
  return std::make_unique<CpuNodeWalker>(machine.context);
}

}  // namespace hasten::cpu
