#include <numeric>

#include "algorithms/forest/forest.hpp"
#include "algorithms/forest/sampling.hpp"

namespace hasten::algorithms {

Index average_out_of_bag(Backend& backend, const FittedTrees& forest, const Table& X,
                         const Bootstrap& bootstrap, std::span<const std::uint32_t> seeds,
                         double* out) {
  const Context& context = backend.context;
  const RowDraws draws(bootstrap, X.rows());
  std::vector<std::vector<bool>> masks(seeds.size());
  PerWorker<std::vector<std::uint32_t>> counts(context);
  PerWorker<std::vector<std::int32_t>> votes(context);
  parallel_for(context, std::ssize(seeds), [&](Index tree, int worker) {
    draws.count(context, seeds[tree], counts[worker]);
    masks[tree].assign(counts[worker].begin(), counts[worker].end());
    votes[worker].resize(X.rows());
    for (Index row = 0; row < X.rows(); ++row)
      votes[worker][row] += counts[worker][row] == 0 ? 1 : 0;
  });
  std::fill_n(out, X.rows() * forest.width, 0);
  backend.node_walker->add_leaves(forest, X, masks, out);
  Index unscored = 0;
  for (Index row = 0; row < X.rows(); ++row) {
    double total = 0;
    votes.for_each([&](const auto& own) { total += own.empty() ? 0 : own[row]; });
    unscored += total == 0 ? 1 : 0;
    for (double& value : std::span(out + row * forest.width, forest.width))
      value /= std::max(total, 1.0);
  }
  return unscored;
}

DecisionPaths paths_to(const Context& context, std::span<const DecisionTreeView> trees,
                       std::span<const Index> leaves) {
  struct Link {
    Index parent = 0;
    Index length = 1;
  };
  std::vector<Index> firsts{0};
  for (const DecisionTreeView& tree : trees)
    firsts.push_back(firsts.back() + std::ssize(tree.nodes));
  std::vector<Link> links(firsts.back());
  const Index rows = std::ssize(leaves) / std::ssize(trees);
  DecisionPaths paths{std::vector<Index>(rows + 1), {}};
  for (Index t = 0; t < std::ssize(trees); ++t) {
    Link* own = &links[firsts[t]];
    for (Index at = 0; at < std::ssize(trees[t].nodes); ++at) {
      const DecisionNode node = trees[t].nodes[at];
      if (node.left >= 0) own[node.left] = own[node.right] = {firsts[t] + at, own[at].length + 1};
    }
    for (Index row = 0; row < rows; ++row)
      paths.offsets[row + 1] += own[leaves[t * rows + row]].length;
  }
  std::partial_sum(paths.offsets.begin(), paths.offsets.end(), paths.offsets.begin());
  paths.nodes = large_vector<Index>(paths.offsets.back());
  parallel_for(context, chunks_by_cost(rows, 16 * std::ssize(trees), 256), [&](Range run, int) {
    std::vector<Index> ends(&paths.offsets[run.first], &paths.offsets[run.end()]);
    for (Index t = 0; t < std::ssize(trees); ++t) {
      for (Index i = 0; i < run.count; ++i) {
        Index at = firsts[t] + leaves[t * rows + run.first + i];
        const Index start = std::exchange(ends[i], ends[i] + links[at].length);
        for (Index place = ends[i] - 1; place >= start; --place, at = links[at].parent)
          paths.nodes[place] = at;
      }
    }
  });
  return paths;
}

}  // namespace hasten::algorithms
