// Which features a node may split on. A draw keeps those whose exponential clocks ring first, each
// running at the speed of its weight; the lower feature wins a tie.
#pragma once

#include "hasten/boosting.hpp"
#include "kernels/boosting/frontier.hpp"

namespace hasten {

// A node's key gives its children's with 0 and 1.
inline constexpr std::uint64_t node_stream = 2;
inline constexpr std::uint64_t tree_stream = 3;
inline constexpr std::uint64_t first_level_stream = 4;

/// Positive. `weights` may be null.
template <class Real>
HASTEN_SHARED Real feature_clock(std::uint64_t key, Index feature, const Real* weights) {
  const Real draw = keyed_uniform<Real>(key, feature);
  return weights == nullptr ? draw : -logarithm(draw) / absolute(weights[feature] + 0.0);
}

/// XGBoost multiplies in float32, where 0.7 of 10 is 7.
inline Index drawn_count(double share, Index features) {
  const auto count = static_cast<Index>(static_cast<float>(share) * static_cast<float>(features));
  return share >= 1 ? features : std::min(std::max<Index>(count, 1), features);
}

inline bool restricts_features(const BoostingParameters& parameters) {
  const SamplingOptions& sampling = parameters.sampling;
  return std::min({sampling.features_by_tree, sampling.features_by_level,
                   sampling.features_by_node}) < 1 ||
         !parameters.tree.interactions.empty() || parameters.tree.choose_features;
}

/// For each feature, the numbers of its groups of interactions, rising. Empty if there are none.
std::vector<std::vector<std::int32_t>> groups_by_feature(const TreeOptions& options,
                                                         Index features);

/// The features split on above a node, from the root down.
std::vector<std::int32_t> path_to(const GrowingNode* nodes, std::int32_t node);

/// Marks with 1 the features that `choose_features` names for a node, and the others with 0.
void mark_chosen_features(const TreeOptions& options, const GrowingNode* nodes, std::int32_t node,
                          std::span<std::uint8_t> mask);

}  // namespace hasten
