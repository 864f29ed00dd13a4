// HDBSCAN, in two steps: a minimum spanning tree, and the clusters in the hierarchy that it gives.
// Each runs on one rank.
#pragma once

#include "hasten/neighbors.hpp"

namespace hasten {

/// Edge i joins the rows sources[i] and targets[i].
struct SpanningTree {
  std::vector<Index> sources;
  std::vector<Index> targets;
  std::vector<double> weights;
};

/// A row's core distance is that to its `min_samples`-th neighbour, itself included. An edge weighs
/// the most of its rows' core distances and of its length over `alpha`.
struct Reachability {
  Index min_samples = 5;
  double alpha = 1;
  /// The rules of scikit-learn's brute force, which precomputed distances always follow. Core
  /// distances are over `alpha` too, and an edge's source is the target of the edge before it.
  bool as_matrix = false;
};

/// In the order of Prim's algorithm from row zero. Among equal edges it takes that to the lowest
/// row, from the row that it reached first. A row that has more edges tied for its lightest than
/// the most of 64, 2 × `min_samples` and 2^22 / rows keeps only as many, to the lowest rows.
///
/// Precomputed distances must be symmetric, and dense ones may be infinite. Sparse ones must be a
/// connected graph with `min_samples` entries in each row. Its tree is that of Kruskal's algorithm
/// with the first entry first among equals, in the order of the entries.
SpanningTree reachability_tree(const Context& context, const PointSet& points,
                               const Reachability& reachability);

/// Merge i makes the node rows + i out of two others; the first nodes are the rows.
struct Linkage {
  std::vector<Index> left;
  std::vector<Index> right;
  std::vector<Index> sizes;
};

struct ClusterSelection {
  Index least_size = 5;
  Index most_size = 0;  ///< Zero for no limit.
  double epsilon = 0;   ///< Clusters that part at a smaller distance stay together.
  bool takes_leaves = false;
  bool allows_one = false;
};

struct Hierarchy {
  Linkage linkage;
  std::vector<Index> labels;  ///< -1 for noise.
  std::vector<double> probabilities;
};

/// Merges along the edges in their order, in which the weights must not fall.
Hierarchy cluster_hierarchy(const Context& context, const SpanningTree& tree,
                            const ClusterSelection& selection);

/// Both steps. Equal edges keep their order; scikit-learn leaves that to NumPy's unstable sort.
Hierarchy hdbscan(const Context& context, const PointSet& points, const Reachability& reachability,
                  const ClusterSelection& selection);

/// Group g has the rows from offsets[g] to offsets[g + 1]. Returns for each the row whose distances
/// to those of its group have the least weighted sum, the first among equals.
std::vector<Index> medoids(const Context& context, const PointSet& points,
                           std::span<const Index> offsets, Doubles weights);

}  // namespace hasten
