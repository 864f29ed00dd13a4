#include "backends/gpu/trees/forest.hpp"

#include <bit>

namespace hasten::gpu {
namespace {

/// What a step down a tree costs, in multiplications.
constexpr Index tree_cost = 2048;

template <class T>
void add_leaves_of(Queue& queue, const Walk walk, Range rows, T* scores, Index stride) {
  for_each(queue, rows.count, [=] HASTEN_KERNEL(Index i) {
    const Index row = rows.first + i;
    for (Index t = 0; t < walk.trees; ++t) {
      const Forest::Node* tree = walk.nodes + walk.roots[t].first_node;
      const auto bits = static_cast<KeyOf<T>>(tree[walk.leaf_of<KeyOf<T>>(row, tree)].bits);
      scores[walk.roots[t].output * stride + row] += bits_as<T>(bits);
    }
  });
}

template <class Key>
void find_leaves_of(Queue& queue, const Walk walk, Range rows, std::int32_t* leaves) {
  for_each(queue, rows.count, [=] HASTEN_KERNEL(Index i) {
    const Index row = rows.first + i;
    for (Index t = 0; t < walk.trees; ++t)
      leaves[row * walk.trees + t] = walk.leaf_of<Key>(row, walk.nodes + walk.roots[t].first_node);
  });
}

}  // namespace

Forest::Forest(Queue& queue, Rules rules, std::span<const Tree> trees)
    : queue_(queue), rules_(rules) {
  std::vector<Root> roots;
  std::vector<Node> nodes;
  std::vector<std::uint64_t> lists;
  for (const Tree& tree : trees) {
    roots.push_back({std::ssize(nodes), tree.output});
    std::vector<Range> sets;
    for (const CategorySet& set : tree.category_sets) {
      sets.push_back({std::ssize(lists), 2 * std::ssize(set.members())});
      for (const double member : set.members())
        lists.insert(lists.end(), {exact_key(rules, member), exact_key(rules, member + 1)});
    }
    for (const TreeNode& node : tree.nodes) {
      Node& made =
          nodes.emplace_back(Node{least_right_key(rules, node.value), node.feature,
                                  node.children[0], node.children[1], -1, node.missing_left});
      if (node.is_leaf()) {
        made.bits = rules == Rules::xgboost
                        ? std::bit_cast<std::uint32_t>(static_cast<float>(node.value))
                        : std::bit_cast<std::uint64_t>(node.value);
      } else if (node.category_set >= 0) {
        made.bits = sets[node.category_set].first;
        made.list_size = static_cast<std::int32_t>(sets[node.category_set].count);
      }
    }
  }
  roots_ = {queue, roots};
  nodes_ = {queue, nodes};
  lists_ = {queue, lists};
}

Walk Forest::walk(const Piece& piece) const {
  return {piece.rows, roots_.data(), nodes_.data(), lists_.data(), roots_.size()};
}

void Forest::add_leaves(const Piece& piece, void* scores, Index stride) const {
  const Walk walk = this->walk(piece);
  queue_.in_batches(piece.rows.count, tree_cost * walk.trees, group_size, [&](Range rows) {
    with_scores(queue_, rules_, [&]<class T, class Real>() {
      add_leaves_of(queue_, walk, rows, static_cast<T*>(scores) + piece.first_row, stride);
    });
  });
}

void Forest::find_leaves(const Piece& piece, std::int32_t* leaves) const {
  const Walk walk = this->walk(piece);
  queue_.in_batches(piece.rows.count, tree_cost * walk.trees, group_size, [&](Range rows) {
    (rules_ == Rules::xgboost
         ? find_leaves_of<std::uint32_t>
         : find_leaves_of<std::uint64_t>)(queue_, walk, rows,
                                          leaves + piece.first_row * walk.trees);
  });
}

}  // namespace hasten::gpu
