// Here, every node but the root has one parent, and comes after it.
#pragma once

#include "hasten/forest.hpp"

namespace hasten::algorithms {

/// The nodes that the root leads to, each before its left subtree and that before its right.
std::vector<Index> depth_first_order(std::span<const DecisionNode> nodes);

/// A copy of the listed nodes, in that order. One whose children are not listed becomes a leaf.
DecisionTree selected_nodes(const DecisionTree& tree, std::span<const Index> order);

/// Breiman's weakest links: turns nodes into leaves while that costs at most `leaf_cost` for each
/// leaf that it saves.
PruningPath prune(const Context& context, std::span<DecisionNode> nodes, double leaf_cost);

}  // namespace hasten::algorithms
