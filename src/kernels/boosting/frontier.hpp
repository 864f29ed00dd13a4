// Chooses the nodes to expand next, and the slots of their histograms. It works on plain arrays
// that a backend owns, so it can run as a kernel.
//
// A limit on leaves makes the tree depend on the order of splits, which is one at a time. To work
// in batches, we expand the likeliest nodes early, and commit them by replaying that order. A node
// that is never committed stays a leaf.
#pragma once

#include "kernels/boosting/splits.hpp"

namespace hasten {

inline constexpr std::int32_t none = -1;

struct GrowingNode {
  Sums sums{};
  Index rows = 0;  ///< Those drawn for this tree, on all ranks.
  double value = 0;
  ValueRange range{};
  std::uint64_t key = 0;  ///< For random draws. It depends on the path from the root alone.
  Split split{};
  std::int32_t parent = none;
  std::int32_t left = none;  ///< Set by expansion. The right child follows it.
  std::int32_t depth = 0;
  std::int32_t slot = none;
  bool searched = false;  ///< Whether its best split is, or is about to be, looked for.
  bool committed = false;
};

/// A node that this step splits. If a child is to be searched, there are two slots; the first still
/// holds the parent's histogram if `subtracts`.
struct Expansion {
  std::int32_t parent = none;
  std::int32_t slots[2] = {none, none};
  bool subtracts = false;
};

enum class NodeOrder : std::uint8_t {
  by_gain,
  by_level,
  deepest_first,  ///< Where the order changes nothing, this needs the fewest histograms.
};

struct GrowthLimits {
  NodeOrder order = NodeOrder::deepest_first;
  std::int32_t max_depth = 0;
  std::int32_t max_leaves = 0;
  std::int32_t width = 1;  ///< The most expansions in a step.
  std::int32_t slots = 2;  ///< At least twice the width.
};

/// A stack or a heap of numbers.
struct NumberList {
  std::int32_t* items = nullptr;
  std::int32_t size = 0;
};

struct Frontier {
  GrowthLimits limits;
  SplitRules rules;
  /// These three have room for `node_count` and two more per expansion of a step.
  GrowingNode* nodes = nullptr;
  NumberList queue;    ///< The leaves of the committed tree that can split.
  NumberList pending;  ///< Every node that can split, of which some have since been expanded.
  Expansion* expansions = nullptr;
  NumberList free_slots;
  std::int32_t* slot_holders = nullptr;  ///< The pending node that each slot is kept for.

  std::int32_t node_count = 0;
  std::int32_t first_new = 0;  ///< The nodes from here on were made by the last step.
  std::int32_t expansion_count = 0;
  std::int32_t leaves = 0;
  std::int32_t uncommitted = 0;
  std::int32_t last_committed = none;

  /// Makes the root, whose histogram goes in slot 0.
  HASTEN_SHARED void start(const Sums& totals, Index rows, std::uint64_t key) {
    queue.size = pending.size = free_slots.size = 0;
    for (std::int32_t slot = limits.slots - 1; slot >= 0; --slot) release(slot);
    node_count = leaves = 1;
    first_new = expansion_count = uncommitted = 0;
    last_committed = none;
    GrowingNode& root = nodes[0] = {totals, rows};
    // scikit-learn gives the root no value, and so counts its whole score as gain.
    if (rules.rules == Rules::xgboost) root.value = node_value(rules, totals, {});
    root.key = key;
    root.slot = take_slot();
    root.searched = is_worth_searching(root) && rules.allows(totals) && limits.max_leaves > 1;
  }

  /// Takes in the splits found for the new nodes, and makes the next ones. With none, the tree is
  /// done.
  HASTEN_SHARED void select() {
    absorb();
    commit();
    first_new = node_count;
    expansion_count = 0;
    const std::int32_t remaining = limits.max_leaves - leaves;
    if (queue.size == 0 || remaining == 0) return;
    expand(queue.items[0], remaining == 1);
    // Few of the best third of the candidates are later crowded out by their betters' children.
    const std::int32_t ahead = limits.order == NodeOrder::by_gain ? 1 + remaining / 3 : remaining;
    while (pending.size > 0 && expansion_count < limits.width && uncommitted < ahead) {
      const std::int32_t node = pop(pending);
      if (nodes[node].left == none) expand(node, false);
    }
  }

 private:
  [[nodiscard]] HASTEN_SHARED bool is_worth_searching(const GrowingNode& node) const {
    if (node.depth == limits.max_depth) return false;
    return node.sums.rows / 2 >= rules.least_rows &&
           node.sums.hessian >= rules.least_searched_hessian;
  }

  HASTEN_SHARED void absorb() {
    for (std::int32_t node = first_new; node < node_count; ++node) {
      const std::int32_t slot = nodes[node].slot;
      if (nodes[node].split.exists()) {
        slot_holders[slot] = node;
        push(pending, node);
        if (node == 0) push(queue, node);
      } else if (slot != none) {
        release(slot);
      }
    }
  }

  HASTEN_SHARED void commit() {
    while (queue.size > 0 && leaves < limits.max_leaves && nodes[queue.items[0]].left != none) {
      GrowingNode& node = nodes[last_committed = pop(queue)];
      node.committed = true;
      ++leaves;
      --uncommitted;
      for (std::int32_t child = node.left; child < node.left + 2; ++child) {
        if (nodes[child].split.exists()) push(queue, child);
      }
    }
  }

  HASTEN_SHARED void expand(std::int32_t number, bool is_last) {
    GrowingNode& parent = nodes[number];
    parent.left = node_count;
    GrowingNode* children = nodes + node_count;
    for (int side = 0; side < 2; ++side) {
      GrowingNode& child = children[side] = {};
      child.sums = side == 0 ? parent.split.left : parent.sums - parent.split.left;
      child.value = node_value(rules, child.sums, parent.range);
      child.range = parent.range;
      child.key = keyed_word(parent.key, side);
      child.parent = number;
      child.depth = parent.depth + 1;
      child.searched = !is_last && is_worth_searching(child);
    }
    if (parent.split.monotone != 0) {
      const int higher = parent.split.monotone > 0 ? 1 : 0;
      children[higher].range.lower = children[1 - higher].range.upper =
          (children[0].value + children[1].value) / 2;
    }
    node_count += 2;
    ++uncommitted;

    Expansion& expansion = expansions[expansion_count++] = {number};
    const bool kept = parent.slot != none;
    if (children[0].searched || children[1].searched) {
      if (kept) slot_holders[parent.slot] = none;
      expansion.slots[0] = kept ? parent.slot : take_slot();
      expansion.slots[1] = take_slot();
      expansion.subtracts = kept;
    } else if (kept) {
      release(parent.slot);
    }
    parent.slot = none;
  }

  HASTEN_SHARED void release(std::int32_t slot) {
    slot_holders[slot] = none;
    free_slots.items[free_slots.size++] = slot;
  }

  /// With none free, drops the histogram whose children are the cheapest to build without it.
  HASTEN_SHARED std::int32_t take_slot() {
    if (free_slots.size == 0) {
      GrowingNode* smallest = nullptr;
      for (std::int32_t slot = 0; slot < limits.slots; ++slot) {
        if (slot_holders[slot] == none) continue;
        GrowingNode* holder = nodes + slot_holders[slot];
        if (smallest == nullptr || holder->rows < smallest->rows) smallest = holder;
      }
      release(smallest->slot);
      smallest->slot = none;
    }
    return free_slots.items[--free_slots.size];
  }

  [[nodiscard]] HASTEN_SHARED bool precedes(std::int32_t a, std::int32_t b) const {
    if (limits.order == NodeOrder::by_gain) return nodes[a].split.gain > nodes[b].split.gain;
    if (nodes[a].depth == nodes[b].depth) return a < b;
    return (nodes[a].depth < nodes[b].depth) == (limits.order == NodeOrder::by_level);
  }

  // The heaps move their items as Python's heapq does, so equal gains leave in scikit-learn's
  // order.
  HASTEN_SHARED void rise(NumberList& heap, std::int32_t place, std::int32_t node) const {
    for (; place > 0 && precedes(node, heap.items[(place - 1) / 2]); place = (place - 1) / 2)
      heap.items[place] = heap.items[(place - 1) / 2];
    heap.items[place] = node;
  }

  HASTEN_SHARED void push(NumberList& heap, std::int32_t node) const {
    rise(heap, heap.size++, node);
  }

  HASTEN_SHARED std::int32_t pop(NumberList& heap) const {
    const std::int32_t top = heap.items[0];
    const std::int32_t last = heap.items[--heap.size];
    std::int32_t place = 0;
    for (std::int32_t child = 1; child < heap.size; child = 2 * place + 1) {
      if (child + 1 < heap.size && !precedes(heap.items[child], heap.items[child + 1])) ++child;
      heap.items[place] = heap.items[child];
      place = child;
    }
    rise(heap, place, last);
    return top;
  }
};

/// Once the children's rows are counted: the smaller is built, in the second slot, and the larger
/// takes over the parent's. Returns the smaller.
HASTEN_SHARED std::int32_t assign_slots(GrowingNode* nodes, const Expansion& expansion) {
  const std::int32_t left = nodes[expansion.parent].left;
  const int smaller = nodes[left].rows < nodes[left + 1].rows ? 0 : 1;
  nodes[left + smaller].slot = expansion.slots[1];
  nodes[left + 1 - smaller].slot = expansion.slots[0];
  return left + smaller;
}

}  // namespace hasten
