#pragma once

#include "kernels/backend.hpp"
#include "kernels/forest.hpp"

namespace hasten::algorithms {

struct TreeSeeds {
  std::uint32_t rows;
  std::uint32_t splits;
};

/// Trees grow side by side, each thread's with a backend of its own.
void grow_trees(Backend& backend, const OpenBackend& open, const Table& X,
                const TreeTargets& targets, TreeGrowth growth, const Bootstrap& bootstrap,
                std::span<const TreeSeeds> seeds, const ReceiveTree& receive);

/// These two take a backend on the host, and are as the functions of the API.
Index average_out_of_bag(Backend& backend, const FittedTrees& forest, const Table& X,
                         const Bootstrap& bootstrap, std::span<const std::uint32_t> seeds,
                         double* out);
/// `leaves` are those of `find_leaves`, and every node comes after its one parent.
DecisionPaths paths_to(const Context& context, std::span<const DecisionTreeView> trees,
                       std::span<const Index> leaves);

}  // namespace hasten::algorithms
