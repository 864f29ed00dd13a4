// From the top of the hierarchy down, a cluster sheds small groups of rows until it parts in two
// large ones or is gone. Its level is the inverse of the distance. The clusters that hold their
// rows longest are selected (Campello, Moulavi and Sander, 2013).
#include <cmath>

#include "algorithms/manifold/disjoint_sets.hpp"
#include "algorithms/manifold/hierarchy.hpp"
#include "core/constants.hpp"
#include "core/phase.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

Linkage link(const SpanningTree& tree) {
  const Index rows = std::ssize(tree.weights) + 1;
  DisjointSets sets(rows);
  std::vector<Index> nodes(rows);
  std::iota(nodes.begin(), nodes.end(), 0);
  Linkage linkage;
  for (Index i = 0; i < rows - 1; ++i) {
    linkage.left.push_back(nodes[sets.root(tree.sources[i])]);
    linkage.right.push_back(nodes[sets.root(tree.targets[i])]);
    if (!sets.join(tree.sources[i], tree.targets[i])) throw InvalidInput("the edges form a cycle");
    const std::int32_t root = sets.root(tree.sources[i]);
    linkage.sizes.push_back(sets.size_of(root));
    nodes[root] = rows + i;
  }
  return linkage;
}

struct Cluster {
  Index parent = -1;
  Index size = 0;
  double birth = 0;
  Index children = -1;  ///< The first of two.
  double stability = 0;
  double death = 0;  ///< The level of its last loss.
  bool is_selected = false;
};

/// Clusters are numbered breadth first, so each comes after its parent.
class Condensed {
 public:
  Condensed(const Linkage& linkage, Doubles distances, Index least_size)
      : clusters(1), owners(distances.size() + 1), levels(owners.size()), linkage_(linkage) {
    const Index rows = std::ssize(owners);
    std::vector<std::pair<Index, Index>> queue{{2 * rows - 2, 0}};
    for (Index next = 0; next < std::ssize(queue); ++next) {
      const auto [node, cluster] = queue[next];
      const double distance = distances[node - rows];
      const double level = distance > 0 ? 1 / distance : infinity;
      const Index halves[] = {linkage.left[node - rows], linkage.right[node - rows]};
      const bool parts = std::min(size_of(halves[0]), size_of(halves[1])) >= least_size;
      if (parts) clusters[cluster].children = std::ssize(clusters);
      for (const Index half : halves) {
        if (parts) {
          lose(cluster, level, size_of(half));
          queue.emplace_back(half, std::ssize(clusters));
          clusters.push_back({cluster, size_of(half), level});
        } else if (size_of(half) >= least_size) {
          queue.emplace_back(half, cluster);
        } else {
          shed(cluster, level, half);
        }
      }
    }
  }

  std::vector<Cluster> clusters;
  std::vector<Index> owners;   ///< For each row, the last cluster that holds it,
  std::vector<double> levels;  ///< and the level at which it leaves.

 private:
  [[nodiscard]] Index size_of(Index node) const {
    return node < std::ssize(owners) ? 1 : linkage_.sizes[node - std::ssize(owners)];
  }

  void lose(Index number, double level, Index size) {
    Cluster& cluster = clusters[number];
    cluster.stability += (level - cluster.birth) * static_cast<double>(size);
    cluster.death = std::max(cluster.death, level);
  }

  void shed(Index cluster, double level, Index top) {
    const Index rows = std::ssize(owners);
    for (pending_.push_back(top); !pending_.empty();) {
      const Index node = pending_.back();
      pending_.pop_back();
      if (node >= rows) {
        pending_.insert(pending_.end(), {linkage_.left[node - rows], linkage_.right[node - rows]});
        continue;
      }
      owners[node] = cluster;
      levels[node] = level;
      lose(cluster, level, 1);
    }
  }

  const Linkage& linkage_;
  std::vector<Index> pending_;
};

void select_stable(std::vector<Cluster>& clusters, const ClusterSelection& selection) {
  // The root's size counts only the rows that reach its children.
  if (clusters.size() > 1) clusters[0].size = clusters[1].size + clusters[2].size;
  for (Index number = std::ssize(clusters) - 1; number >= (selection.allows_one ? 0 : 1);
       --number) {
    Cluster& cluster = clusters[number];
    const double below = cluster.children < 0 ? 0
                                              : clusters[cluster.children].stability +
                                                    clusters[cluster.children + 1].stability;
    const bool is_too_large = selection.most_size > 0 && cluster.size > selection.most_size;
    cluster.is_selected = !(below > cluster.stability || is_too_large);
    if (!cluster.is_selected) cluster.stability = below;
  }
  std::vector<std::uint8_t> is_covered(clusters.size());
  for (std::size_t number = 1; number < clusters.size(); ++number) {
    const Index parent = clusters[number].parent;
    if (is_covered[parent] == 0 && !clusters[parent].is_selected) continue;
    is_covered[number] = 1;
    clusters[number].is_selected = false;
  }
}

/// Replaces each cluster that was born below epsilon by its first ancestor that was born above.
void undo_close_splits(std::vector<Cluster>& clusters, const ClusterSelection& selection) {
  std::vector<Index> ancestors(clusters.size());
  for (Index number = 1; number < std::ssize(clusters); ++number) {
    Cluster& cluster = clusters[number];
    if (cluster.parent == 0) {
      ancestors[number] = selection.allows_one ? 0 : number;
    } else {
      const bool is_apart = 1 / clusters[cluster.parent].birth > selection.epsilon;
      ancestors[number] = is_apart ? cluster.parent : ancestors[cluster.parent];
    }
    if (!cluster.is_selected || !(1 / cluster.birth < selection.epsilon)) continue;
    cluster.is_selected = false;
    clusters[ancestors[number]].is_selected = true;
  }
}

void label_rows(const Condensed& tree, double epsilon, Hierarchy& hierarchy) {
  const std::vector<Cluster>& clusters = tree.clusters;
  std::vector<Index> holders(clusters.size());
  std::vector<Index> labels(clusters.size(), -1);
  Index count = 0;
  for (Index number = 0; number < std::ssize(clusters); ++number) {
    const Cluster& cluster = clusters[number];
    holders[number] = cluster.is_selected || number == 0 ? number : holders[cluster.parent];
    if (cluster.is_selected) labels[number] = count++;
  }
  // The root keeps only the rows that stay to its end, or to epsilon, and only if it is alone.
  const double least_level = epsilon != 0 ? 1 / epsilon : clusters[0].death;
  for (std::size_t row = 0; row < tree.owners.size(); ++row) {
    const Index holder = holders[tree.owners[row]];
    const double level = tree.levels[row];
    const double death = clusters[holder].death;
    const Index label = holder > 0 || (count == 1 && level >= least_level) ? labels[holder] : -1;
    const double share = death == 0 || std::isinf(level) ? 1 : std::min(level, death) / death;
    hierarchy.labels.push_back(label);
    hierarchy.probabilities.push_back(label < 0 ? 0 : share);
  }
}

}  // namespace

Hierarchy cluster_hierarchy(const Context& context, const SpanningTree& tree,
                            const ClusterSelection& selection) {
  const Phase phase(context, "hierarchy");
  Hierarchy hierarchy{link(tree), {}, {}};
  Condensed condensed(hierarchy.linkage, tree.weights, selection.least_size);
  if (selection.takes_leaves) {
    for (Cluster& cluster : condensed.clusters)
      cluster.is_selected = cluster.children < 0 && cluster.parent >= 0;
  } else {
    select_stable(condensed.clusters, selection);
  }
  if (selection.epsilon != 0) undo_close_splits(condensed.clusters, selection);
  label_rows(condensed, selection.epsilon, hierarchy);
  return hierarchy;
}

}  // namespace hasten::algorithms
