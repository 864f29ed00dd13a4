#include "backends/cpu/boosting/feature_masks.hpp"

#include <numeric>

#include "hasten/errors.hpp"

namespace hasten::cpu {
namespace {

// A node's key gives its children's with 0 and 1.
constexpr std::uint64_t node_stream = 2;
constexpr std::uint64_t tree_stream = 3;
constexpr std::uint64_t first_level_stream = 4;

/// The features split on above a node, from the root down.
std::vector<std::int32_t> path_to(const GrowingNode* nodes, std::int32_t node) {
  std::vector<std::int32_t> path(nodes[node].depth);
  for (node = nodes[node].parent; node != none; node = nodes[node].parent)
    path[nodes[node].depth] = nodes[node].split.feature;
  return path;
}

}  // namespace

FeatureMasks::FeatureMasks(const BoostingParameters& parameters, Index features)
    : parameters_(parameters) {
  if (!restricts()) return;
  all_.resize(features);
  std::iota(all_.begin(), all_.end(), 0);
  const auto& groups = parameters.tree.interactions;
  groups_with_.resize(groups.empty() ? 0 : features);
  for (std::int32_t group = 0; group < std::ssize(groups); ++group) {
    for (const std::int32_t feature : groups[group]) groups_with_[feature].push_back(group);
  }
}

bool FeatureMasks::restricts() const {
  const SamplingOptions& sampling = parameters_.sampling;
  return std::min({sampling.features_by_tree, sampling.features_by_level,
                   sampling.features_by_node}) < 1 ||
         !parameters_.tree.interactions.empty() || parameters_.tree.choose_features;
}

/// The features whose exponential clocks ring first, each running at the speed of its weight.
FeatureMasks::Features FeatureMasks::sample(const Features& from, double share,
                                            std::uint64_t key) const {
  if (share >= 1) return from;
  const std::vector<double>& weights = parameters_.sampling.feature_weights;
  std::vector<std::pair<double, std::int32_t>> clocks;
  clocks.reserve(from.size());
  for (const std::int32_t feature : from) {
    const double draw = keyed_uniform(key, feature);
    clocks.emplace_back(weights.empty() ? draw : -logarithm(draw) / weights[feature], feature);
  }
  // XGBoost multiplies in float32, where 0.7 of 10 is 7.
  Features chosen(std::max<Index>(
      1, static_cast<Index>(static_cast<float>(share) * static_cast<float>(from.size()))));
  chosen.resize(std::min(chosen.size(), from.size()));
  std::ranges::nth_element(clocks, clocks.begin() + std::ssize(chosen) - 1);
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = clocks[i].second;
  return chosen;
}

std::span<const std::uint8_t> FeatureMasks::start_tree(std::uint64_t key) {
  key_ = key;
  of_levels_.clear();
  of_tree_ = sample(all_, parameters_.sampling.features_by_tree, keyed_word(key, tree_stream));
  if (of_tree_.size() == all_.size()) return {};
  tree_mask_.assign(all_.size(), 0);
  for (const std::int32_t feature : of_tree_) tree_mask_[feature] = 1;
  return tree_mask_;
}

void FeatureMasks::prepare(const GrowingNode* nodes, std::int32_t node,
                           std::vector<std::uint8_t>& mask) {
  const double share = parameters_.sampling.features_by_level;
  while (share < 1 && std::ssize(of_levels_) <= nodes[node].depth)
    of_levels_.push_back(
        sample(of_tree_, share, keyed_word(key_, first_level_stream + of_levels_.size())));
  if (!parameters_.tree.choose_features) return;
  mask.assign(all_.size(), 0);
  for (const std::int32_t feature : parameters_.tree.choose_features(path_to(nodes, node))) {
    if (feature < 0 || feature >= std::ssize(mask))
      throw InvalidInput("a chosen feature does not exist");
    mask[feature] = 1;
  }
}

void FeatureMasks::fill(const GrowingNode* nodes, std::int32_t node,
                        std::vector<std::uint8_t>& mask) const {
  if (parameters_.tree.choose_features) return;
  mask.assign(all_.size(), 0);
  const Features& of_level = of_levels_.empty() ? of_tree_ : of_levels_[nodes[node].depth];
  const Features drawn = sample(of_level, parameters_.sampling.features_by_node,
                                keyed_word(nodes[node].key, node_stream));
  for (const std::int32_t feature : drawn) mask[feature] = 1;
  if (groups_with_.empty() || node == 0) return;

  // A feature that is in no group may still be split on again.
  const Features path = path_to(nodes, node);
  constexpr std::uint8_t permitted = 2;
  for (const std::int32_t feature : path) mask[feature] |= permitted;
  for (const std::int32_t group : groups_with_[path[0]]) {
    const auto is_member = [&](std::int32_t feature) {
      return std::ranges::binary_search(groups_with_[feature], group);
    };
    if (!std::ranges::all_of(path, is_member)) continue;
    for (const std::int32_t feature : parameters_.tree.interactions[group])
      mask[feature] |= permitted;
  }
  for (std::uint8_t& marks : mask) marks = marks == (1 | permitted) ? 1 : 0;
}

}  // namespace hasten::cpu
