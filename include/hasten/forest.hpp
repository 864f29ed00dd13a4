// Decision trees and forests, as scikit-learn grows and stores them. Features are read as float32,
// an absent sparse entry is zero, and NaN in a dense table is a missing value.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <functional>
#include <limits>
#include <vector>

#include "hasten/context.hpp"
#include "hasten/quirks.hpp"

namespace hasten {

/// Laid out as scikit-learn 1.9's node. A row goes left if its value is at most the threshold.
struct DecisionNode {
  Index left = -1;  ///< -1 for a leaf.
  Index right = -1;
  Index feature = -2;
  double threshold = -2;
  double impurity = 0;
  Index rows = 0;
  double weight = 0;
  std::uint8_t missing_left = 0;
  std::uint8_t is_cut_off = 0;  ///< A leaf whose split the limit on leaves left out.
  std::uint8_t padding[6] = {};
};

/// The root is the first node. Each has a row of values: its mean of each output, or for each
/// output the share of each class, padded to the most classes of any.
struct DecisionTree {
  std::vector<DecisionNode> nodes;
  std::vector<double> values;
  Index depth = 0;
};

enum class Criterion : std::uint8_t { gini, entropy, squared_error, poisson };

struct TreeGrowth {
  Criterion criterion = Criterion::gini;
  bool draws_thresholds = false;  ///< As extremely randomised trees do.
  Index max_features = std::numeric_limits<Index>::max();
  Index max_depth = std::numeric_limits<Index>::max();
  Index max_leaves = 0;  ///< If positive, the best split is taken first.
  Index min_split_rows = 2;
  Index min_leaf_rows = 1;
  double min_leaf_share = 0;  ///< Of the tree's weight.
  double min_improvement = 0;
  double leaf_cost = 0;  ///< If positive, the alpha of cost-complexity pruning.
  /// For each feature, or none: whether the first value of a node must rise (1) or fall (-1).
  std::vector<std::int8_t> monotone{};
  /// If positive, a dense table is split only between so many quantile bins, and features are drawn
  /// otherwise than by scikit-learn. A GPU needs this.
  Index bins = 0;
  bool refuses_nan = false;
  /// Without bins, no threshold lies between values this close. scikit-learn before 1.8 has zero.
  float resolution = 1e-7F;
  detail::Quirks quirks{};
};

struct TreeTargets {
  Doubles values{};  ///< For each row and output, row after row: a target, or a class number.
  Index outputs = 1;
  std::span<const Index> classes{};  ///< For each output, under a criterion for classes.
  Doubles weights{};                 ///< Optional, and not negative.
};

/// How each tree draws its rows. A row's weight is multiplied by the times that it is drawn.
struct Bootstrap {
  Index draws = 0;       ///< Zero means every row, once.
  Doubles cumulative{};  ///< Chances up to and including each row, or none if they are equal.
  bool balances_classes = false;  ///< By their numbers of draws, whatever the rows weigh.
};

/// `seed` is the state of scikit-learn's splitter. Throws `NonFiniteInput` for an infinite value,
/// or for NaN that is refused or in a sparse table, and `Unsupported` on a GPU without `bins`.
DecisionTree grow_tree(const Context& context, const Table& X, const TreeTargets& targets,
                       const TreeGrowth& growth, std::uint32_t seed);

using ReceiveTree = std::function<void(Index number, DecisionTree tree)>;

/// Grows a tree for each seed, which is its `random_state`. The calling thread receives them, in
/// any order. Throws as `grow_tree` does.
void grow_forest(const Context& context, const Table& X, const TreeTargets& targets,
                 const TreeGrowth& growth, const Bootstrap& bootstrap,
                 std::span<const std::uint32_t> seeds, const ReceiveTree& receive);

/// Borrows nodes in host memory.
class DecisionNodes {
 public:
  DecisionNodes() = default;
  template <std::convertible_to<std::span<const DecisionNode>> Nodes>
  // NOLINTNEXTLINE(google-explicit-constructor): as a span would
  DecisionNodes(const Nodes& nodes) : DecisionNodes(std::data(nodes), std::size(nodes), 0) {}
  /// Each node has `gap` other bytes after its threshold, as scikit-learn's have from 1.10 on.
  DecisionNodes(const void* data, std::size_t size, std::size_t gap)
      : data_(static_cast<const std::byte*>(data)), size_(size), gap_(gap) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  DecisionNode operator[](std::size_t at) const {
    const std::byte* next = data_ + at * (sizeof(DecisionNode) + gap_);
    const auto read = [&next](auto&... fields) {
      ((std::memcpy(&fields, next, sizeof(fields)), next += sizeof(fields)), ...);
    };
    DecisionNode node;
    read(node.left, node.right, node.feature, node.threshold);
    next += gap_;
    read(node.impurity, node.rows, node.weight, node.missing_left);
    return node;
  }

 private:
  const std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t gap_ = 0;
};

/// In host memory. A tree whose nodes lead nowhere is `InvalidInput`.
struct DecisionTreeView {
  DecisionNodes nodes;
  Doubles values{};
};

/// After each step of pruning: the least cost of a leaf that leads to it, and the impurity left.
struct PruningPath {
  std::vector<double> costs;
  std::vector<double> impurities;
};

PruningPath pruning_path(const Context& context, DecisionNodes nodes);

/// Which values of X are `NonFiniteInput`.
enum class Refusal : std::uint8_t { nothing, infinity, infinity_and_nan };

/// Read anew at each call.
struct FittedTrees {
  std::span<const DecisionTreeView> trees;
  Index width = 1;  ///< The values of a node.
  Refusal refusal = Refusal::infinity;
};

/// The mean of the leaves' values, with a row of `out` for each row of X. `out` is row-major
/// float64 in host memory.
void average_leaves(const Context& context, const FittedTrees& forest, const Table& X,
                    const MutableDenseView& out);

/// The same for their sum, in the order of the trees.
void sum_leaves(const Context& context, const FittedTrees& forest, const Table& X,
                const MutableDenseView& out);

/// The mean over the trees that did not draw the row, or zeros; returns how many rows have none.
Index average_out_of_bag(const Context& context, const FittedTrees& forest, const Table& X,
                         const Bootstrap& bootstrap, std::span<const std::uint32_t> seeds,
                         const MutableDenseView& out);

/// Writes the node that each row ends in, tree after tree, to host memory.
void find_leaves(const Context& context, const FittedTrees& forest, const Table& X,
                 std::span<Index> out);

/// Row i passes the nodes from offsets[i] to offsets[i + 1], which are numbered through all trees.
struct DecisionPaths {
  std::vector<Index> offsets;
  std::vector<Index> nodes;
};

DecisionPaths decision_paths(const Context& context, const FittedTrees& forest, const Table& X);

}  // namespace hasten
