// Which features a node may split on, after sampling and interaction constraints.
#pragma once

#include "kernels/boosting.hpp"

namespace hasten::cpu {

class FeatureMasks {
 public:
  FeatureMasks(const BoostingParameters& parameters, Index features);

  /// Draws a tree's features. Returns their mask, which is empty if it has them all.
  std::span<const std::uint8_t> start_tree(std::uint64_t key);
  [[nodiscard]] bool restricts() const;
  /// On the calling thread, for each searched node in turn, before `fill`.
  void prepare(const GrowingNode* nodes, std::int32_t node, std::vector<std::uint8_t>& mask);
  /// On any thread. Marks the allowed features with 1.
  void fill(const GrowingNode* nodes, std::int32_t node, std::vector<std::uint8_t>& mask) const;

 private:
  using Features = std::vector<std::int32_t>;

  [[nodiscard]] Features sample(const Features& from, double share, std::uint64_t key) const;

  const BoostingParameters& parameters_;
  Features all_;
  Features of_tree_;
  std::vector<std::uint8_t> tree_mask_;
  std::vector<Features> of_levels_;
  std::vector<Features> groups_with_;  ///< For each feature, the numbers of its groups, rising.
  std::uint64_t key_ = 0;
};

}  // namespace hasten::cpu
