#include "algorithms/forest/grower.hpp"

#include "algorithms/forest/pruning.hpp"
#include "core/parallel.hpp"
#include "kernels/forest/bins.hpp"

namespace hasten::algorithms {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();

}  // namespace

TreeGrower::TreeGrower(const Context& context, const ForestSetup& setup,
                       std::unique_ptr<Splitter> splitter)
    : context_(context),
      setup_(setup),
      growth_(setup.growth),
      splitter_(std::move(splitter)),
      summarizer_(setup) {}

DecisionTree TreeGrower::grow(const RowSample& sample, std::uint32_t seed) {
  tree_.nodes.clear();
  // Untouched room costs nothing, but the blocks that growth leaves behind stay with the thread.
  tree_.nodes.reserve(std::min<Index>(2 * std::ssize(sample.rows), 1 << 17));
  tree_.values.clear();
  allowed_.clear();
  weight_ = sample.weight;
  sums_.resize(setup_.width());
  const OpenNode root{.summary = summarizer_({sample.rows, sample.weights.data()}, sums_.data()),
                      .key = seed};
  add_node(root, sums_.data());
  splitter_->start(sample, seed);
  const std::vector<Index> order =
      growth_.max_leaves > 0 ? grow_best_first(root) : grow_depth_first(root);
  splitter_->finish(tree_.nodes);
  turn_sums_into_values();
  DecisionTree tree = selected_nodes(tree_, order);
  if (growth_.leaf_cost == 0) return tree;
  prune(context_, tree.nodes, growth_.leaf_cost);
  return selected_nodes(tree, depth_first_order(tree.nodes));
}

void TreeGrower::add_node(const OpenNode& node, const double* sums) {
  tree_.nodes.push_back({.impurity = node.summary.impurity,
                         .rows = node.summary.rows,
                         .weight = node.summary.weight});
  for (const double sum : std::span(sums, setup_.width())) tree_.values.push_back(sum);
  if (!growth_.monotone.empty()) allowed_.push_back(node.allowed);
}

bool TreeGrower::can_split(const OpenNode& node) const {
  const NodeSummary& own = node.summary;
  return node.depth < growth_.max_depth && own.rows >= growth_.min_split_rows &&
         own.rows / 2 >= growth_.min_leaf_rows &&
         own.weight >= 2 * (growth_.min_leaf_share * weight_) && !(own.impurity <= epsilon);
}

template <class Visit>
void TreeGrower::search(std::span<OpenNode> nodes, const Visit& visit) {
  const Index width = setup_.width();
  for (OpenNode& node : nodes) {
    node.sums = &tree_.values[node.number * width];
    unchecked_work_ += (node.summary.rows + 16) * growth_.max_features + node.known_constants;
  }
  if (unchecked_work_ > 1 << 18) {
    unchecked_work_ = 0;
    checkpoint(context_);
  }
  splits_.resize(nodes.size());
  sums_.resize(2 * nodes.size() * width);
  splitter_->split(nodes, splits_.data(), sums_.data());
  for (std::size_t i = 0; i < nodes.size(); ++i)
    visit(adopt(nodes[i], splits_[i], &sums_[2 * i * width]));
}

TreeGrower::Searched TreeGrower::adopt(const OpenNode& node, const NodeSplit& split,
                                       const double* sums) {
  if (split.feature < 0) return {};
  const auto& [left, right] = split.sides;
  const double weight = node.summary.weight;
  const double improvement = weight / weight_ *
                             (node.summary.impurity - right.weight / weight * right.impurity -
                              left.weight / weight * left.impurity);
  if (improvement + epsilon < growth_.min_improvement) return {};

  const Index first_child = std::ssize(tree_.nodes);
  DecisionNode& parent = tree_.nodes[node.number];
  parent.left = first_child;
  parent.right = first_child + 1;
  parent.feature = split.feature;
  parent.threshold = split.threshold;
  parent.missing_left = static_cast<std::uint8_t>(split.missing_left);
  const int direction = growth_.monotone.empty() ? 0 : growth_.monotone[split.feature];
  const auto child = [&](int side) {
    OpenNode own{.number = first_child + side,
                 .first = node.first + side * left.rows,
                 .summary = split.sides[side],
                 .depth = node.depth + 1,
                 .known_constants = growth_.max_leaves > 0 ? 0 : split.known_constants,
                 .key = child_key(node.key, side),
                 .allowed = node.allowed};
    if (direction != 0)
      ((direction > 0) == (side == 0) ? own.allowed.upper : own.allowed.lower) =
          sums[0] / (2 * left.weight) + sums[setup_.width()] / (2 * right.weight);
    add_node(own, sums + side * setup_.width());
    return own;
  };
  return {improvement, true, {child(0), child(1)}};
}

std::vector<Index> TreeGrower::grow_depth_first(const OpenNode& root) {
  const Index most = splitter_->most_nodes();
  std::vector<OpenNode> waiting(can_split(root) ? 1 : 0, root);
  for (std::vector<OpenNode> batch; !waiting.empty();) {
    const auto first = waiting.end() - std::min<Index>(most, std::ssize(waiting));
    batch.assign(first, waiting.end());
    waiting.erase(first, waiting.end());
    search(batch, [&](const Searched& searched) {
      for (const int side : {1, 0}) {
        if (searched.is_split && can_split(searched.children[side]))
          waiting.push_back(searched.children[side]);
      }
    });
  }
  return depth_first_order(tree_.nodes);
}

std::vector<Index> TreeGrower::grow_best_first(const OpenNode& root) {
  // Leaves pass through the heap too, since they change the order in which equal nodes leave it.
  std::vector<Searched> heap;
  std::vector<Index> order;
  const auto open = [&](OpenNode node) {
    order.push_back(node.number);
    heap.emplace_back();
    if (can_split(node))
      search({&node, 1}, [&](const Searched& searched) { heap.back() = searched; });
    std::ranges::push_heap(heap, {}, &Searched::improvement);
  };
  open(root);
  for (Index leaves = 1; !heap.empty() && leaves < growth_.max_leaves;) {
    std::ranges::pop_heap(heap, {}, &Searched::improvement);
    const Searched best = heap.back();
    heap.pop_back();
    if (!best.is_split) continue;
    ++leaves;
    for (const OpenNode& child : best.children) open(child);
  }
  return order;
}

void TreeGrower::turn_sums_into_values() {
  const Index width = setup_.width();
  for (Index at = 0; at < std::ssize(tree_.nodes); ++at) {
    double* values = &tree_.values[at * width];
    for (double& value : std::span(values, width)) value /= tree_.nodes[at].weight;
    if (allowed_.empty()) continue;
    values[0] = values[0] < allowed_[at].lower ? allowed_[at].lower
                                               : std::min(values[0], allowed_[at].upper);
    if (width == 2) values[1] = 1 - values[0];
  }
}

}  // namespace hasten::algorithms
