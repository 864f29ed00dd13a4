#include "backends/cpu/trees/row_walk.hpp"

#include "backends/cpu/trees/routines.hpp"

namespace hasten::cpu {
namespace {

/// Calls reach(tree, leaf) for each of `Lanes` trees.
template <int Lanes, class Key, class Reach>
[[gnu::always_inline]] inline void walk_together(const ForestView<Key>& forest,
                                                 const FlatTree* trees, const Key* keys,
                                                 const Reach& reach) {
  const FlatNode<Key>* at[Lanes];
  int depth = 0;
  HASTEN_UNROLL_SHARED for (int lane = 0; lane < Lanes; ++lane) {
    at[lane] = forest.nodes + trees[lane].first_node;
    depth = std::max(depth, trees[lane].depth);
  }
  forest.descend_as_needed(at, depth, [keys](int, Index channel) { return keys[channel]; });
  HASTEN_UNROLL_SHARED for (int lane = 0; lane < Lanes; ++lane) reach(trees[lane], at[lane]->bound);
}

template <class Key, class Reach>
[[gnu::always_inline]] inline void walk_trees(const ForestView<Key>& forest, Range trees,
                                              const Key* keys, const Reach& reach) {
  constexpr int together = 16;
  Index t = trees.first;
  for (; t + together <= trees.end(); t += together)
    walk_together<together>(forest, forest.trees + t, keys, reach);
  for (; t + 4 <= trees.end(); t += 4) walk_together<4>(forest, forest.trees + t, keys, reach);
  for (; t < trees.end(); ++t) walk_together<1>(forest, forest.trees + t, keys, reach);
}

}  // namespace

template <class Key>
template <class T>
const Heaps<Key, T>& RowWalker<Key>::heaps() const {
  return layouts_of(model_).get(sizeof(Key) == 4 ? Layout::narrow_heaps : Layout::wide_heaps,
                                [&] { return Heaps<Key, T>(forest_); });
}

template <class Key>
template <class T>
bool RowWalker<Key>::suits(const Table& X, Range trees) const {
  constexpr Index few_rows = 16;
  constexpr Index few_channels = 128;
  constexpr Index cached_nodes = Index{1} << 17;
  const Index channels = std::ssize(forest_.channels);
  if (X.is_sparse()) return X.rows() < few_rows || channels > few_channels;
  if (channels > 8 * forest_.steps(trees)) return false;
  const Index nodes =
      forest_.trees[trees.end() - 1].first_node - forest_.trees[trees.first].first_node;
  return X.rows() < few_rows || (channels > few_channels && nodes <= cached_nodes) ||
         heaps<T>().exist();
}

template <class Key>
template <class T>
void RowWalker<Key>::add_row(Range trees, T* scores, Index stride) const {
  const Key* keys = keys_.data();
  if (const auto& shallow = heaps<T>(); shallow.exist())
    return shallow.add_trees(forest_, trees, keys, scores, stride);
  const ForestView<Key> view = forest_.view();
  const auto key_in = [keys](Index channel) { return keys[channel]; };
  if (!forest_.is_one_sum) {
    return walk_trees(view, trees, keys, [&](const FlatTree& tree, Index leaf) {
      for (Index k = 0; k < tree.width; ++k)
        scores[(tree.output + k) * stride] += view.template leaf_score<T>(tree, leaf, k, key_in);
    });
  }
  T sum = *scores;
  walk_trees(view, trees, keys, [&](const FlatTree& tree, Index leaf) {
    sum += static_cast<const T*>(view.values)[tree.first_value + leaf];
  });
  *scores = sum;
}

template <class Key>
void RowWalker<Key>::begin_sparse(KeyRules rules) {
  first_channels_.resize(forest_.features.size() + 1);
  next_channels_.resize(keys_.size());
  const Key absent = model_.input().absent_is_zero ? zero_key<Key> : missing_key<Key>;
  for (std::int32_t c = 1; c < std::ssize(keys_); ++c) {
    const Channel& channel = forest_.channels[c];
    keys_[c] = channel_key(absent, channel.kind, channel.missing_right, rules);
    next_channels_[c] = std::exchange(first_channels_[channel.slot + 1], c);
  }
}

template <class Key>
void RowWalker<Key>::swap_in(const CsrView& X, Index row, KeyRules rules) {
  for (const auto& [channel, key] : replaced_) keys_[channel] = key;
  replaced_.clear();
  for_each_entry(X, row, [&](Index feature, double value) {
    std::int32_t c = first_channels_[forest_.slot_of(static_cast<std::int32_t>(feature)) + 1];
    for (; c != 0; c = next_channels_[c]) {
      const Channel& channel = forest_.channels[c];
      replaced_.emplace_back(c, keys_[c]);
      keys_[c] = channel_key(RowRun::key_as<Key>(value, model_.input().rounds_to_float32),
                             channel.kind, channel.missing_right, rules);
    }
  });
}

template <class Key>
template <class T>
void RowWalker<Key>::add_trees(const Table& X, Range trees, T* scores, Index stride) {
  const KeyRules rules = key_rules(model_.input(), X);
  keys_.resize(forest_.channels.size());
  if (X.is_sparse() && first_channels_.empty()) begin_sparse(rules);
  for (Index row = 0; row < X.rows(); ++row) {
    if (X.is_sparse()) {
      swap_in(X.sparse(), row, rules);
    } else {
      const RowRun rest{X.dense().slice_rows(row, X.rows() - row), false,
                        model_.input().rounds_to_float32, rules};
      machine_.routines.trees.first_row_keys[sizeof(Key) / 8]({rest, forest_.channels.data(),
                                                               forest_.first_category_channel,
                                                               std::ssize(keys_), keys_.data()});
    }
    add_row(trees, scores + row, stride);
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): these are types
#define HASTEN_ROW_SCORES(Key, T)                                    \
  template bool RowWalker<Key>::suits<T>(const Table&, Range) const; \
  template void RowWalker<Key>::add_trees(const Table&, Range, T*, Index);
// NOLINTEND(bugprone-macro-parentheses)
HASTEN_ROW_SCORES(std::uint32_t, float)
HASTEN_ROW_SCORES(std::uint32_t, double)
HASTEN_ROW_SCORES(std::uint64_t, float)
HASTEN_ROW_SCORES(std::uint64_t, double)

}  // namespace hasten::cpu
