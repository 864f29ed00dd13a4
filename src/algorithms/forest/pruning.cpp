#include "algorithms/forest/pruning.hpp"

#include "core/constants.hpp"
#include "core/parallel.hpp"

namespace hasten::algorithms {
namespace {

void make_leaf(DecisionNode& node) {
  node = {.impurity = node.impurity, .rows = node.rows, .weight = node.weight};
}

struct Branch {
  Index parent = -1;
  Index leaves = 0;
  double own_risk = 0;
  double risk = 0;  ///< Of its leaves.
  /// The lowest cost of a node in it, and the first node with that cost.
  std::pair<double, Index> weakest{infinity, -1};
};

}  // namespace

std::vector<Index> depth_first_order(std::span<const DecisionNode> nodes) {
  std::vector<Index> order;
  order.reserve(nodes.size());
  for (std::vector<Index> waiting{0}; !waiting.empty();) {
    Index at = waiting.back();
    waiting.pop_back();
    for (; at >= 0; at = nodes[at].left) {
      order.push_back(at);
      if (nodes[at].left >= 0) waiting.push_back(nodes[at].right);
    }
  }
  return order;
}

DecisionTree selected_nodes(const DecisionTree& tree, std::span<const Index> order) {
  const Index width = std::ssize(tree.values) / std::ssize(tree.nodes);
  std::vector<Index> places(tree.nodes.size(), -1);
  for (Index place = 0; place < std::ssize(order); ++place) places[order[place]] = place;
  std::vector<Index> depths(order.size());
  DecisionTree copy{{}, std::vector<double>(order.size() * width)};
  copy.nodes.reserve(order.size());
  for (Index place = 0; place < std::ssize(order); ++place) {
    DecisionNode& node = copy.nodes.emplace_back(tree.nodes[order[place]]);
    for (Index k = 0; k < width; ++k)
      copy.values[place * width + k] = tree.values[order[place] * width + k];
    copy.depth = std::max(copy.depth, depths[place]);
    if (node.left >= 0 && places[node.left] >= 0) {
      node.left = places[node.left];
      node.right = places[node.right];
      depths[node.left] = depths[node.right] = depths[place] + 1;
    } else {
      // A node that best-first growth never reached keeps its side for missing values.
      const std::uint8_t missing_left = node.missing_left;
      const bool is_cut_off = node.left >= 0;
      make_leaf(node);
      node.missing_left = missing_left;
      node.is_cut_off = static_cast<std::uint8_t>(is_cut_off);
    }
  }
  return copy;
}

PruningPath prune(const Context& context, std::span<DecisionNode> nodes, double leaf_cost) {
  const Index count = std::ssize(nodes);
  std::vector<Branch> branches(count);
  // Sums go up from each leaf in turn, since their rounding decides between equal links.
  for (Index at = 0; at < count; ++at) {
    if (at % 256 == 0) checkpoint(context);
    const double risk = nodes[at].weight * nodes[at].impurity / nodes[0].weight;
    branches[at].own_risk = risk;
    if (nodes[at].left >= 0) {
      branches[nodes[at].left].parent = branches[nodes[at].right].parent = at;
      continue;
    }
    make_leaf(nodes[at]);
    for (Index above = at; above >= 0; above = branches[above].parent) {
      branches[above].risk += risk;
      ++branches[above].leaves;
    }
  }
  const auto update = [&](Index at) {
    Branch& own = branches[at];
    const double cost = (own.own_risk - own.risk) / static_cast<double>(own.leaves - 1);
    own.weakest = std::min(branches[nodes[at].left].weakest, branches[nodes[at].right].weakest);
    if (cost <= own.weakest.first) own.weakest = {cost, at};
  };
  for (Index at = count - 1; at >= 0; --at) {
    if (nodes[at].left >= 0) update(at);
  }

  PruningPath path{{0}, {branches[0].risk}};
  while (branches[0].weakest.second >= 0 && branches[0].weakest.first <= leaf_cost) {
    if (path.costs.size() % 256 == 0) checkpoint(context);
    const auto [cost, at] = branches[0].weakest;
    const Branch cut = std::exchange(
        branches[at], {branches[at].parent, 1, branches[at].own_risk, branches[at].own_risk});
    make_leaf(nodes[at]);
    for (Index above = cut.parent; above >= 0; above = branches[above].parent) {
      branches[above].leaves -= cut.leaves - 1;
      branches[above].risk += cut.own_risk - cut.risk;
      update(above);
    }
    path.costs.push_back(cost);
    path.impurities.push_back(branches[0].risk);
  }
  return path;
}

}  // namespace hasten::algorithms
