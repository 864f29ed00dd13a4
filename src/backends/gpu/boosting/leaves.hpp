// What is done with the rows of a finished tree's leaves.
#pragma once

#include "backends/gpu/boosting/gradients.hpp"

namespace hasten::gpu {

/// Rows also pass into the children of nodes that were expanded but stayed leaves, so each node is
/// given the number of the leaf that it is in.
class Leaves {
 public:
  Leaves(Queue& queue, Rules rules, const DeviceScores& scores, const std::uint32_t* places)
      : queue_(queue), rules_(rules), scores_(scores), places_(places) {}

  void assign(std::span<const GrowingNode> nodes, std::span<const std::int32_t> leaves);
  std::unique_ptr<SortedGroups> sort_residuals(Index output, double weight_scale);
  void add(Index output, Doubles values) const;

 private:
  Queue& queue_;
  Rules rules_;
  const DeviceScores& scores_;
  const std::uint32_t* places_;
  std::vector<std::int32_t> leaf_of_node_;
  Index count_ = 0;
  Array<std::int64_t> weights_;
  double weight_scale_ = 0;
};

}  // namespace hasten::gpu
