#include "kernels/boosting/feature_draws.hpp"

#include "hasten/errors.hpp"

namespace hasten {

std::vector<std::vector<std::int32_t>> groups_by_feature(const TreeOptions& options,
                                                         Index features) {
  std::vector<std::vector<std::int32_t>> groups(options.interactions.empty() ? 0 : features);
  for (std::int32_t group = 0; group < std::ssize(options.interactions); ++group) {
    for (const std::int32_t feature : options.interactions[group]) groups[feature].push_back(group);
  }
  return groups;
}

std::vector<std::int32_t> path_to(const GrowingNode* nodes, std::int32_t node) {
  std::vector<std::int32_t> path(nodes[node].depth);
  for (node = nodes[node].parent; node != none; node = nodes[node].parent)
    path[nodes[node].depth] = nodes[node].split.feature;
  return path;
}

void mark_chosen_features(const TreeOptions& options, const GrowingNode* nodes, std::int32_t node,
                          std::span<std::uint8_t> mask) {
  std::ranges::fill(mask, 0);
  for (const std::int32_t feature : options.choose_features(path_to(nodes, node))) {
    if (feature < 0 || feature >= std::ssize(mask))
      throw InvalidInput("a chosen feature does not exist");
    mask[feature] = 1;
  }
}

}  // namespace hasten
