#include "backends/gpu/boosting/feature_masks.hpp"

#include "kernels/boosting/feature_draws.hpp"

namespace hasten::gpu {
namespace {

FeatureMasks::Lists upload_lists(Queue& queue,
                                 const std::vector<std::vector<std::int32_t>>& lists) {
  if (lists.empty()) return {};
  std::vector<Index> starts{0};
  std::vector<std::int32_t> items;
  for (const auto& list : lists) {
    items.insert(items.end(), list.begin(), list.end());
    starts.push_back(std::ssize(items));
  }
  return {{queue, starts}, {queue, items}};
}

struct ListsView {
  const Index* starts;
  const std::int32_t* items;

  HASTEN_DEVICE bool holds(Index list, std::int32_t item) const {
    const Index at =
        first_not(starts[list], starts[list + 1], [&](Index i) { return items[i] < item; });
    return at < starts[list + 1] && items[at] == item;
  }
};

/// A group takes a node.
template <class Real>
struct FillMasks {
  using Local = Exchange<int>;

  TreeState state;
  Several<Index, 4> counts;  ///< Of all features, and those of a tree, of a level and of a node.
  std::uint8_t* of_tree;
  std::int64_t* all_clocks;
  const Real* weights;
  ListsView groups_with;
  ListsView members;

  /// A thread touches only every `group_size`-th feature, so that it needs no barrier.
  template <class Visit>
  HASTEN_DEVICE void for_own_features(const Item& item, const Visit& visit) const {
    for (Index j = item.local(); j < state.features; j += group_size) visit(j);
  }

  /// Finds, a bit at a time, the clock and the feature before which just `count` come.
  HASTEN_DEVICE void keep(const Item& item, Local& local, std::uint8_t* mask, Index count,
                          std::uint64_t key) const {
    std::int64_t* clocks = all_clocks + item.group() * state.features;
    for_own_features(item, [&](Index j) {
      if (mask[j] != 0) clocks[j] = bits_as<std::int64_t>(feature_clock(key, j, weights));
    });
    const auto is_before = [&](Index j, std::int64_t clock, Index feature) {
      return mask[j] != 0 && (clocks[j] < clock || (clocks[j] == clock && j < feature));
    };
    std::int64_t clock = 0;
    Index feature = 0;
    for (int bit = 62 + 31; bit >= 0; --bit) {
      const std::int64_t next_clock = clock | (bit >= 31 ? std::int64_t{1} << (bit - 31) : 0);
      const Index next_feature = feature | (bit < 31 ? Index{1} << bit : 0);
      int before = 0;
      for_own_features(item,
                       [&](Index j) { before += is_before(j, next_clock, next_feature) ? 1 : 0; });
      before = local.sum(item, before);
      if (before <= count) clock = next_clock, feature = next_feature;
      if (before == count) break;
    }
    for_own_features(item, [&](Index j) { mask[j] = is_before(j, clock, feature) ? 1 : 0; });
  }

  /// A feature that is in no group may still be split on again.
  HASTEN_DEVICE void constrain(const Item& item, std::uint8_t* mask, std::int32_t parent) const {
    constexpr std::uint8_t permitted = 2;
    const auto permit = [&](std::int32_t feature) {
      if (mask[feature] != 0) mask[feature] = permitted;
    };
    const auto all_on_path = [&](const auto& holds) {
      std::int32_t node = parent;
      while (node != none && holds(state.node<Real>(node).split.feature))
        node = state.node<Real>(node).parent;
      return node == none;
    };
    item.barrier();
    if (item.local() == 0) all_on_path([&](std::int32_t feature) { return permit(feature), true; });
    const std::int32_t last = state.node<Real>(parent).split.feature;
    for (Index i = groups_with.starts[last] + item.local(); i < groups_with.starts[last + 1];
         i += group_size) {
      const std::int32_t group = groups_with.items[i];
      if (!all_on_path([&](std::int32_t feature) { return groups_with.holds(feature, group); }))
        continue;
      for (Index m = members.starts[group]; m < members.starts[group + 1]; ++m)
        permit(members.items[m]);
    }
    item.barrier();
    for_own_features(item, [&](Index j) { mask[j] = mask[j] == permitted ? 1 : 0; });
  }

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    for (Index offset = item.group(); offset < state.new_nodes(); offset += item.groups()) {
      const BasicGrowingNode<Real>& node = state.node<Real>(state.lists->first_new + offset);
      if (!node.searched) continue;
      std::uint8_t* mask = state.masks + offset * state.features;
      const bool is_root = node.parent == none;
      for_own_features(item, [&](Index j) { mask[j] = is_root ? 1 : of_tree[j]; });
#pragma unroll 1
      for (int stage = is_root ? 0 : 1; stage < 3; ++stage) {
        const std::uint64_t key =
            stage == 2 ? keyed_word(node.key, node_stream)
                       : keyed_word(state.header->key,
                                    stage == 0 ? tree_stream : first_level_stream + node.depth);
        if (counts.at[stage + 1] < counts.at[stage])
          keep(item, local, mask, counts.at[stage + 1], key);
        if (stage == 0) for_own_features(item, [&](Index j) { of_tree[j] = mask[j]; });
      }
      if (members.starts != nullptr && !is_root) constrain(item, mask, node.parent);
    }
  }
};

}  // namespace

FeatureMasks::FeatureMasks(Queue& queue, const BoostingParameters& parameters, Index features,
                           int width)
    : queue_(queue), parameters_(parameters) {
  if (!restricts_features(parameters)) return;
  masks_ = {queue, 2 * width * features};
  if (parameters.tree.choose_features) return;
  of_tree_ = {queue, features};
  clocks_ = {queue, features * queue.groups_for(std::min<Index>(2 * width, (1 << 22) / features))};
  weights_ = {queue, parameters.sampling.feature_weights};
  groups_with_ = upload_lists(queue, groups_by_feature(parameters.tree, features));
  members_ = upload_lists(queue, parameters.tree.interactions);
}

void FeatureMasks::fill(const TreeState& state) {
  if (parameters_.tree.choose_features) return ask_caller(state);
  if (data() == nullptr) return;
  const SamplingOptions& sampling = parameters_.sampling;
  const Index of_tree = drawn_count(sampling.features_by_tree, state.features);
  const Index of_level = drawn_count(sampling.features_by_level, of_tree);
  const Index of_node = drawn_count(sampling.features_by_node, of_level);
  with_real(queue_, [&]<class Real>() {
    launch(queue_.stream(), clocks_.size() / state.features,
           FillMasks<Real>{state,
                           {{state.features, of_tree, of_level, of_node}},
                           of_tree_.data(),
                           clocks_.data(),
                           reinterpret_cast<const Real*>(weights_.data()),
                           {groups_with_.starts.data(), groups_with_.items.data()},
                           {members_.starts.data(), members_.items.data()}});
  });
}

/// A step has one expansion here, so its parent is the only older node that has changed.
void FeatureMasks::ask_caller(const TreeState& state) {
  FrontierLists lists;
  queue_.download(state.lists, &lists, sizeof lists);
  known_nodes_.resize(lists.node_count);
  const auto fetch = [&](std::int32_t first, std::int32_t count) {
    queue_.download(static_cast<const GrowingNode*>(state.nodes) + first,
                    known_nodes_.data() + first, count * sizeof(GrowingNode));
  };
  fetch(lists.first_new, lists.node_count - lists.first_new);
  if (lists.first_new > 0 && lists.expansion_count > 0) fetch(known_nodes_.back().parent, 1);
  std::vector<std::uint8_t> mask(state.features);
  for (std::int32_t node = lists.first_new; node < lists.node_count; ++node) {
    if (!known_nodes_[node].searched) continue;
    mark_chosen_features(parameters_.tree, known_nodes_.data(), node, mask);
    queue_.upload(mask.data(), data() + (node - lists.first_new) * state.features, state.features);
  }
}

}  // namespace hasten::gpu
