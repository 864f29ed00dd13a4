// Chooses the nodes to expand next, and the slots of their histograms. It works on plain arrays
// that a backend owns, and a team of threads shares the work, so it can run as a kernel.
//
// A limit on leaves makes the tree depend on the order of splits, which is one at a time. To work
// in batches, we expand the likeliest nodes early, and commit them by replaying that order. A node
// that is never committed stays a leaf.
#pragma once

#include "kernels/boosting/splits.hpp"

namespace hasten {

inline constexpr std::int32_t none = -1;

template <class Real>
struct BasicGrowingNode {
  Sums sums{};
  Index rows = 0;  ///< Those drawn for this tree, on all ranks.
  Real value = 0.0;
  BasicValueRange<Real> range{};
  std::uint64_t key = 0;  ///< For random draws. It depends on the path from the root alone.
  BasicSplit<Real> split{};
  std::int32_t parent = none;
  std::int32_t left = none;  ///< Set by expansion. The right child follows it.
  std::int32_t depth = 0;
  std::int32_t slot = none;
  bool searched = false;  ///< Whether its best split is, or is about to be, looked for.
  bool committed = false;
};

using GrowingNode = BasicGrowingNode<double>;

/// A node that this step splits. If a child is to be searched, there are two slots; the first still
/// holds the parent's histogram if `subtracts`.
struct Expansion {
  std::int32_t parent = none;
  std::int32_t slots[2] = {none, none};
  bool searched[2] = {};
  bool subtracts = false;
};

/// How a new node gets its histogram.
struct HistogramSource {
  std::int32_t slot = none;
  std::int32_t subtracted_slot = none;
  bool is_built = false;
};

/// Once the children's rows are counted: the smaller is built, in the second slot, and the larger
/// takes over the parent's.
HASTEN_SHARED HistogramSource histogram_source(const Expansion& expansion, int side,
                                               Index left_rows, Index right_rows) {
  const bool searched = side == 0 ? expansion.searched[0] : expansion.searched[1];
  if ((left_rows < right_rows) == (side == 0))
    return {expansion.slots[1], none, searched || expansion.subtracts};
  return {expansion.slots[0], expansion.subtracts ? expansion.slots[1] : none,
          searched && !expansion.subtracts};
}

enum class NodeOrder : std::uint8_t {
  by_gain,
  by_level,
  newest_first,  ///< Where the order changes nothing, this needs the fewest histograms.
};

struct GrowthLimits {
  NodeOrder order = NodeOrder::newest_first;
  std::int32_t max_depth = 0;
  std::int32_t max_leaves = 0;
  std::int32_t width = 1;  ///< The most expansions in a step.
  std::int32_t slots = 2;  ///< At least twice the width.
  std::int32_t batch = 1;  ///< By gain, a step expands at least so many of the best, if it can.
};

struct WaitingNode {
  std::int64_t priority;
  std::int32_t node;
};

/// A stack, or a heap that moves its items as Python's heapq does, so that equal gains leave in
/// scikit-learn's order.
struct WaitingList {
  WaitingNode* items = nullptr;
  std::int32_t size = 0;

  HASTEN_SHARED void rise(std::int32_t place, WaitingNode item) const {
    WaitingNode* heap = items;
    for (; place > 0 && item.priority > heap[(place - 1) / 2].priority; place = (place - 1) / 2)
      heap[place] = heap[(place - 1) / 2];
    heap[place] = item;
  }

  HASTEN_SHARED void push(WaitingNode item) { rise(size++, item); }

  HASTEN_SHARED std::int32_t pop() {
    WaitingNode* heap = items;
    const std::int32_t top = heap[0].node;
    const std::int32_t end = --size;
    const WaitingNode last = heap[end];
    std::int32_t place = 0;
    for (std::int32_t child = 1; child < end; child = 2 * place + 1) {
      const WaitingNode left = heap[child];
      const WaitingNode right = heap[child + 1];
      const bool takes_right = child + 1 < end && left.priority <= right.priority;
      heap[place] = takes_right ? right : left;
      place = child + (takes_right ? 1 : 0);
    }
    rise(place, last);
    return top;
  }
};

/// A team of one thread. Every member of a team makes the same calls, and a call ends when all have
/// made it.
struct LoneThread {
  /// Calls visit(i, is_real) for each i below `count`, and perhaps a few more that are not real.
  template <class Visit>
  static HASTEN_SHARED void share(std::int32_t count, const Visit& visit) {
    for (std::int32_t i = 0; i < count; ++i) visit(i, true);
  }
  template <class Work>
  static HASTEN_SHARED void once(const Work& work) {
    work();
  }
  /// Adds to a counter in the order of the members, and returns what it was before this one's turn.
  static HASTEN_SHARED std::int32_t add(std::int32_t& counter, std::int32_t amount) {
    return (counter += amount) - amount;
  }
};

struct FrontierLists {
  GrowthLimits limits;
  /// These two, and the nodes, have room for `node_count` and two more per expansion of a step.
  WaitingList queue;    ///< The leaves of the committed tree that can split, if the order matters.
  WaitingList pending;  ///< Every node that can split, of which some have since been expanded.
  Expansion* expansions = nullptr;
  std::int32_t* free_slots = nullptr;
  std::int32_t* slot_holders = nullptr;  ///< The pending node that each slot is kept for.

  std::int32_t free_count = 0;
  std::int32_t node_count = 0;
  std::int32_t first_new = 0;  ///< The nodes from here on were made by the last step.
  std::int32_t expansion_count = 0;
  std::int32_t leaves = 0;
  std::int32_t uncommitted = 0;
  std::int32_t last_committed = none;
  std::int32_t wanted_slots = 0;
  bool ends_with_first = false;  ///< The step's first expansion completes the tree.
};

template <class Real>
struct BasicFrontier : FrontierLists {
  using Node = BasicGrowingNode<Real>;

  BasicSplitRules<Real> rules;
  Node* nodes = nullptr;

  /// Makes the root, whose histogram goes in slot 0.
  template <class Team = LoneThread>
  HASTEN_SHARED void start(const Sums& totals, Index rows, std::uint64_t key, Team team = {}) {
    team.share(limits.slots, [&](std::int32_t slot, bool is_real) {
      if (is_real) slot_holders[slot] = none, free_slots[slot] = limits.slots - 1 - slot;
    });
    team.once([&] {
      queue.size = pending.size = first_new = expansion_count = uncommitted = 0;
      free_count = limits.slots - 1;
      node_count = leaves = 1;
      last_committed = none;
      Node root{totals, rows};
      // scikit-learn gives the root no value, and so counts its whole score as gain.
      if (rules.rules == Rules::xgboost) root.value = node_value(rules, totals, {});
      root.key = key;
      root.slot = 0;
      root.searched = is_worth_searching(root) && rules.allows(totals) && limits.max_leaves > 1;
      nodes[0] = root;
    });
  }

  /// Takes in the splits found for the new nodes, and makes the next ones. With none, the tree is
  /// done.
  template <class Team = LoneThread>
  HASTEN_SHARED void select(Team team = {}) {
    const std::int32_t settled = pending.size;
    absorb(team);
    team.once([&] {
      limits.order == NodeOrder::newest_first ? take_newest() : take_in_order(settled);
      first_new = node_count;
      node_count += 2 * expansion_count;
      wanted_slots = 0;
    });
    team.share(expansion_count, [&](std::int32_t number, bool is_real) {
      std::int32_t unused = none;
      team.add(wanted_slots, is_real ? expand(number, unused) : 0);
      release(team, unused);
    });
    free_enough_slots(team);
    team.share(expansion_count, [&](std::int32_t number, bool is_real) {
      const int wanted = is_real ? slots_to_take(expansions[number]) : 0;
      const std::int32_t end = team.add(free_count, -wanted);
      for (int k = 1; k <= wanted; ++k) expansions[number].slots[2 - k] = free_slots[end - k];
    });
  }

 private:
  [[nodiscard]] HASTEN_SHARED bool is_worth_searching(const Node& node) const {
    if (node.depth == limits.max_depth) return false;
    return node.sums.rows / 2 >= rules.least_rows &&
           node.sums.hessian >= rules.least_searched_hessian;
  }

  /// Positive gains are in the order of their bits.
  [[nodiscard]] HASTEN_SHARED WaitingNode waiting(std::int32_t node) const {
    return {limits.order == NodeOrder::by_gain ? bits_as<std::int64_t>(nodes[node].split.gain)
                                               : -(std::int64_t{nodes[node].depth} << 32 | node),
            node};
  }

  template <class Team>
  HASTEN_SHARED void absorb(Team team) {
    team.share(node_count - first_new, [&](std::int32_t offset, bool is_real) {
      const std::int32_t node = first_new + offset;
      const std::int32_t slot = is_real ? nodes[node].slot : none;
      const bool splits = is_real && nodes[node].split.exists();
      const std::int32_t place = team.add(pending.size, splits ? 1 : 0);
      if (splits) slot_holders[slot] = node, pending.items[place] = waiting(node);
      release(team, splits ? none : slot);
    });
  }

  /// The chosen nodes are left just past the end of the stack.
  HASTEN_SHARED void take_newest() {
    expansion_count = at_most(at_most(pending.size, limits.width), limits.max_leaves - leaves);
    pending.size -= expansion_count;
    leaves += expansion_count;
  }

  /// The pending nodes from `settled` on are not yet part of the heap.
  HASTEN_SHARED void take_in_order(std::int32_t settled) {
    for (; settled < pending.size; ++settled) pending.rise(settled, pending.items[settled]);
    if (first_new == 0 && pending.size > 0) queue.push(pending.items[0]);
    commit();
    expansion_count = 0;
    const std::int32_t remaining = limits.max_leaves - leaves;
    if (queue.size == 0 || remaining == 0) return;
    ends_with_first = remaining == 1;
    const std::int32_t next = queue.items[0].node;
    take(next);
    // Few of the best tenth are later crowded out by their betters' children. Those that are stay
    // uncommitted for good, and must not hold up the others.
    const bool by_gain = limits.order == NodeOrder::by_gain;
    const std::int32_t batch =
        at_most(by_gain ? at_most(at_least(limits.batch, remaining / 10), remaining) : remaining,
                limits.width);
    const std::int32_t most_uncommitted = by_gain ? limits.max_leaves : remaining;
    while (pending.size > 0 && expansion_count < batch && uncommitted < most_uncommitted) {
      const std::int32_t node = pending.pop();
      if (node != next && nodes[node].left == none) take(node);
    }
  }

  HASTEN_SHARED void take(std::int32_t node) {
    expansions[expansion_count++].parent = node;
    ++uncommitted;
  }

  HASTEN_SHARED void commit() {
    while (queue.size > 0 && leaves < limits.max_leaves) {
      const std::int32_t left = nodes[queue.items[0].node].left;
      if (left == none) return;
      const bool splits[2] = {nodes[left].split.exists(), nodes[left + 1].split.exists()};
      nodes[last_committed = queue.pop()].committed = true;
      ++leaves;
      --uncommitted;
      if (splits[0]) queue.push(waiting(left));
      if (splits[1]) queue.push(waiting(left + 1));
    }
  }

  /// Makes an expansion's children, and returns how many slots they lack.
  HASTEN_SHARED int expand(std::int32_t number, std::int32_t& unused_slot) {
    const bool any_order = limits.order == NodeOrder::newest_first;
    Expansion expansion{any_order ? pending.items[pending.size + number].node
                                  : expansions[number].parent};
    const Node parent = nodes[expansion.parent];
    const auto child_on = [&](int side) {
      Node child{side == 0 ? parent.split.left : parent.sums - parent.split.left};
      child.value = node_value(rules, child.sums, parent.range);
      child.range = parent.range;
      child.key = keyed_word(parent.key, side);
      child.parent = expansion.parent;
      child.depth = parent.depth + 1;
      child.searched = !(ends_with_first && number == 0) && is_worth_searching(child);
      return child;
    };
    Node left = child_on(0);
    Node right = child_on(1);
    const Real middle = (left.value + right.value) * 0.5;
    if (parent.split.monotone > 0) right.range.lower = left.range.upper = middle;
    if (parent.split.monotone < 0) left.range.lower = right.range.upper = middle;
    const std::int32_t first = first_new + 2 * number;
    nodes[first] = left;
    nodes[first + 1] = right;
    nodes[expansion.parent].left = first;
    nodes[expansion.parent].slot = none;
    nodes[expansion.parent].committed = any_order;

    expansion.searched[0] = left.searched;
    expansion.searched[1] = right.searched;
    expansion.subtracts = parent.slot != none && (left.searched || right.searched);
    if (expansion.subtracts) expansion.slots[0] = parent.slot, slot_holders[parent.slot] = none;
    unused_slot = expansion.subtracts ? none : parent.slot;
    return slots_to_take(expansions[number] = expansion);
  }

  static HASTEN_SHARED int slots_to_take(const Expansion& expansion) {
    return expansion.subtracts ? 1 : expansion.searched[0] || expansion.searched[1] ? 2 : 0;
  }

  template <class Team>
  HASTEN_SHARED void release(Team team, std::int32_t slot) {
    const std::int32_t place = team.add(free_count, slot == none ? 0 : 1);
    if (slot != none) slot_holders[slot] = none, free_slots[place] = slot;
  }

  /// Drops the histograms whose children are the cheapest to build without them.
  template <class Team>
  HASTEN_SHARED void free_enough_slots(Team team) {
    for (Index most_rows = 16; free_count < wanted_slots; most_rows *= 2) {
      team.share(limits.slots, [&](std::int32_t slot, bool is_real) {
        const std::int32_t holder = is_real ? slot_holders[slot] : none;
        const bool drops = holder != none && nodes[holder].rows <= most_rows;
        if (drops) nodes[holder].slot = none;
        release(team, drops ? slot : none);
      });
    }
  }
};

using Frontier = BasicFrontier<double>;

}  // namespace hasten
