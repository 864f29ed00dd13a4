// A growing tree lives on the device. Each kernel of a step reads its work from there, so all steps
// are the same launches, and the host need not wait between them.
//
// Rows are not kept in the order of their nodes. Each has the number of its node, which passes in
// the order of the rows update, and a step lists only the rows whose histograms it builds.
#pragma once

#include "backends/gpu/boosting/binned.hpp"
#include "backends/gpu/boosting/gradients.hpp"

namespace hasten::gpu {

/// A thread of a group can take each expansion of a step.
inline constexpr int widest_step = group_size;

/// A histogram to sum from listed rows. Groups share the builds of a step by their cost.
struct Build {
  Index cost_before;
  std::int32_t first;
  std::int32_t count;
  std::int32_t slot;
};

/// How a node sends its rows on. Without `left`, it does not.
struct alignas(16) Route {
  CodeAddress address;
  std::int32_t left;
  std::uint16_t last_left_bin;
  std::uint16_t bins;
};

struct TreeHeader {
  const GradientPair* pairs;
  FloatScale scale;
  std::uint64_t key;
  Index cost;  ///< Of this step's builds.
  std::int32_t builds;
  bool lists_rows;  ///< If not, the one build is of all rows.
};

struct TreeState {
  TreeHeader* header;
  FrontierLists* lists;  ///< Of a whole `BasicFrontier`.
  const Expansion* expansions;

  // For each node.
  void* nodes;
  Route* routes;
  std::uint32_t* right_sets;  ///< A bit for each bin of a categorical split.

  // For each new node.
  std::int64_t* local_rows;
  std::int64_t* all_rows;  ///< The same array on a rank that works alone.
  int* listed_rows;
  HistogramSource* sources;
  Build* builds;
  std::uint8_t* masks;  ///< The features that it may split on, or null if all.
  void* candidates;     ///< The best split in each part of the features.
  std::uint32_t* candidate_sets;

  // For each row.
  std::uint32_t* places;
  std::int32_t* list;

  std::int64_t* histograms;
  Index words_each;
  Index rows;
  Index features;
  int width;
  int numerical_parts;
  int categorical_parts;
  int set_words;
  bool counts_rows;
  bool sampled;

  template <class Real>
  HASTEN_DEVICE BasicFrontier<Real>& frontier() const {
    return static_cast<BasicFrontier<Real>&>(*lists);
  }
  template <class Real>
  HASTEN_DEVICE BasicGrowingNode<Real>& node(std::int32_t number) const {
    return static_cast<BasicGrowingNode<Real>*>(nodes)[number];
  }
  template <class Real>
  HASTEN_DEVICE BasicSplit<Real>& candidate(int new_node, int part) const {
    return static_cast<BasicSplit<Real>*>(candidates)[new_node * parts() + part];
  }
  HASTEN_DEVICE std::uint32_t* candidate_set(int new_node, int part) const {
    return candidate_sets +
           (Index{new_node} * categorical_parts + part - numerical_parts) * set_words;
  }
  HASTEN_SHARED int parts() const { return numerical_parts + categorical_parts; }
  HASTEN_DEVICE int new_nodes() const { return lists->node_count - lists->first_new; }
  HASTEN_SHARED std::int64_t* histogram(std::int32_t slot) const {
    return histograms + slot * words_each;
  }
};

// In frontier.cpp.

/// `frontier` has its limits and its arrays.
void start_tree(Queue& queue, const TreeState& state, const Frontier& frontier,
                const TreeSetup& setup, const GradientPair* pairs, Index local_rows);
/// Gives each new node its best candidate, makes the next nodes, and routes rows to them.
void select_nodes(Queue& queue, const TreeState& state, const BinnedMatrix& matrix);

// In rows.cpp.

/// Moves the rows of the expanded nodes to their children, and counts them.
void partition_rows(Queue& queue, const TreeState& state, const BinnedMatrix& matrix);
/// Plans the step's builds, lists their rows and clears their histograms. Beside its rows, a build
/// costs as much as up to `overhead` more.
void list_rows(Queue& queue, const TreeState& state, int overhead);

}  // namespace hasten::gpu
