#pragma once

#include "kernels/forest/summary.hpp"

namespace hasten::algorithms {

/// Decides which nodes are split, and in which order. It keeps its memory from tree to tree.
class TreeGrower {
 public:
  TreeGrower(const Context& context, const ForestSetup& setup, std::unique_ptr<Splitter> splitter);

  DecisionTree grow(const RowSample& sample, std::uint32_t seed);

 private:
  /// A node that has been searched. If it has a split, its children have not.
  struct Searched {
    double improvement = 0;
    bool is_split = false;
    std::array<OpenNode, 2> children;
  };

  void add_node(const OpenNode& node, const double* sums);
  [[nodiscard]] bool can_split(const OpenNode& node) const;
  /// Calls visit(searched) for each node.
  template <class Visit>
  void search(std::span<OpenNode> nodes, const Visit& visit);
  Searched adopt(const OpenNode& node, const NodeSplit& split, const double* sums);
  /// Both return the nodes of the tree, in its order.
  std::vector<Index> grow_depth_first(const OpenNode& root);
  std::vector<Index> grow_best_first(const OpenNode& root);
  void turn_sums_into_values();

  const Context& context_;
  const ForestSetup& setup_;
  const TreeGrowth& growth_;
  std::unique_ptr<Splitter> splitter_;
  Summarizer summarizer_;
  DecisionTree tree_;
  std::vector<ValueRange> allowed_;  ///< For each node, under constraints.
  std::vector<NodeSplit> splits_;
  std::vector<double> sums_;
  double weight_ = 0;
  Index unchecked_work_ = 0;
};

}  // namespace hasten::algorithms
