#pragma once

#include <array>
#include <memory>

#include "hasten/forest.hpp"
#include "kernels/forest/criteria.hpp"
#include "kernels/interface.hpp"

namespace hasten {

/// What all trees of a fit share. X is in the backend's memory, and the rest in the host's.
struct ForestSetup {
  Table X;
  TreeTargets targets;
  const TreeGrowth& growth;  ///< Its `max_features` is at most the number of columns.
  Index classes;             ///< The most of any output, or one.
  Index trees;
  /// With bins, for each column the highest value of each but the last. Otherwise empty.
  std::vector<std::vector<double>> cuts{};
  /// If thresholds are drawn among bins, a value that stands for each.
  std::vector<std::vector<double>> middles{};

  [[nodiscard]] Index width() const { return targets.outputs * classes; }
  [[nodiscard]] bool is_binned() const { return !cuts.empty(); }
};

/// The rows of one tree, rising, and their weights, which are positive.
struct RowSample {
  std::vector<std::int32_t> rows;
  std::vector<double> weights;
  double weight = 0;
};

/// Beside it go `width` sums: of the weights in each class, or of each weighted target.
struct NodeSummary {
  Index rows = 0;
  double weight = 0;
  double impurity = 0;
};

/// A node to split. Its rows are a run of its tree's, which the splitter keeps in order.
struct OpenNode {
  Index number = 0;
  Index first = 0;
  NodeSummary summary{};
  const double* sums = nullptr;
  Index depth = 0;
  Index known_constants = 0;  ///< Features that its ancestors found constant.
  std::uint64_t key = 0;      ///< With bins, all its draws come from this.
  ValueRange allowed{};
};

struct NodeSplit {
  Index feature = -1;  ///< Negative if there is no split.
  double threshold = 0;
  bool missing_left = false;
  Index known_constants = 0;
  std::array<NodeSummary, 2> sides{};
};

/// One thread's tree after another.
class Splitter : public Interface {
 public:
  virtual void start(const RowSample& sample, std::uint32_t seed) = 0;
  /// How many nodes `split` can take. At one, they come in scikit-learn's order.
  [[nodiscard]] virtual Index most_nodes() const = 0;
  /// Finds each node's best split and puts its left rows first. Writes the sums of both sides.
  virtual void split(std::span<const OpenNode> nodes, NodeSplit* splits, double* sums) = 0;
  /// A splitter may leave thresholds provisional until it gets the whole tree here.
  virtual void finish(std::span<DecisionNode> /*nodes*/) {}
};

/// X in the form that splitters read. Any backend of the same device can use it.
class CodedTable : public Interface {};

/// A bit for each row, for each tree; a row whose bit is set gets nothing from that tree.
using RowMasks = std::span<const std::vector<bool>>;

class ForestKernels : public Interface {
 public:
  /// The setup outlives the results of both.
  virtual std::unique_ptr<CodedTable> code(const ForestSetup& setup) = 0;
  virtual std::unique_ptr<Splitter> splitter(const ForestSetup& setup, CodedTable& table) = 0;
};

/// Walks trees where they lie; only the CPU has one. X is in host memory, and has been checked.
class NodeWalker : public Interface {
 public:
  /// Adds the trees' values to `out`, in their order. The masks may be empty.
  virtual void add_leaves(const FittedTrees& forest, const Table& X, RowMasks masks,
                          double* out) = 0;
  virtual void find_leaves(const FittedTrees& forest, const Table& X, Index* out) = 0;
};

}  // namespace hasten
