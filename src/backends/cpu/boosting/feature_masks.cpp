#include "backends/cpu/boosting/feature_masks.hpp"

#include <numeric>

#include "kernels/boosting/feature_draws.hpp"

namespace hasten::cpu {

FeatureMasks::FeatureMasks(const BoostingParameters& parameters, Index features)
    : parameters_(parameters) {
  if (!restricts()) return;
  all_.resize(features);
  std::iota(all_.begin(), all_.end(), 0);
  groups_with_ = groups_by_feature(parameters.tree, features);
}

bool FeatureMasks::restricts() const { return restricts_features(parameters_); }

FeatureMasks::Features FeatureMasks::sample(const Features& from, double share,
                                            std::uint64_t key) const {
  if (share >= 1) return from;
  const std::vector<double>& weights = parameters_.sampling.feature_weights;
  std::vector<std::pair<double, std::int32_t>> clocks;
  clocks.reserve(from.size());
  for (const std::int32_t feature : from)
    clocks.emplace_back(feature_clock(key, feature, weights.empty() ? nullptr : weights.data()),
                        feature);
  Features chosen(drawn_count(share, std::ssize(from)));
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
  mask.resize(all_.size());
  mark_chosen_features(parameters_.tree, nodes, node, mask);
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
