// Which features a node may split on, after sampling and interaction constraints.
#pragma once

#include "backends/gpu/boosting/tree_state.hpp"

namespace hasten::gpu {

class FeatureMasks {
 public:
  FeatureMasks(Queue& queue, const BoostingParameters& parameters, Index features, int width);

  /// Null if every node may split on every feature.
  [[nodiscard]] std::uint8_t* data() const { return masks_.data(); }
  /// For the new nodes that are searched. With `choose_features`, this waits for the device.
  void fill(const TreeState& state);

  /// Lists of numbers, end to end.
  struct Lists {
    Array<Index> starts;
    Array<std::int32_t> items;
  };

 private:
  void ask_caller(const TreeState& state);

  Queue& queue_;
  const BoostingParameters& parameters_;
  Array<std::uint8_t> masks_;
  Array<std::uint8_t> of_tree_;
  Array<std::int64_t> clocks_;  ///< Of every feature, for each group.
  Array<double> weights_;
  Lists groups_with_;
  Lists members_;
  std::vector<GrowingNode> known_nodes_;
};

}  // namespace hasten::gpu
