#include "backends/cpu/trees/walk.hpp"

#include <limits>

namespace hasten::cpu {
namespace {

constexpr Index most_kept_values = Index{1} << 20;

}  // namespace

template <class Key>
Chunks Walker<Key>::runs(const FlatForest<Key>& forest, const Table& X) {
  const Index spread_rows = most_kept_values / (std::ssize(forest.features) + 1);
  return {X.rows(), X.is_sparse() ? std::clamp<Index>(spread_rows, 1, sliced_rows) : sliced_rows};
}

template <class Key>
void Walker<Key>::load(const Table& X, Range rows) {
  rows_ = {{}, X.is_sparse(), input_.rounds_to_float32, key_rules(input_, X)};
  is_prepared_ = false;
  if (!X.is_sparse()) {
    rows_.values = X.dense().slice_rows(rows.first, rows.count);
    return;
  }
  const double absent = input_.absent_is_zero ? 0 : std::numeric_limits<double>::quiet_NaN();
  const Index slots = std::max<Index>(std::ssize(forest_.features), 1);
  for (const Index place : filled_) spread_[place] = absent;
  filled_.clear();
  spread_.resize(std::max<Index>(std::ssize(spread_), rows.count * slots), absent);
  for (Index i = 0; i < rows.count; ++i) {
    for_each_entry(X.sparse(), rows.first + i, [&](Index feature, double value) {
      const Index slot = forest_.slot_of(static_cast<std::int32_t>(feature));
      if (slot >= 0) spread_[filled_.emplace_back(i * slots + slot)] = value;
    });
  }
  rows_.values = row_major(spread_.data(), rows.count, slots);
}

template <class Key>
[[gnu::always_inline]] inline Key Walker<Key>::read_key(Index row, Index channel) const {
  const Channel own = view_.channels[channel];
  const DenseView& X = rows_.values;
  const Index place =
      row * X.row_stride + (rows_.by_slot ? own.slot : own.feature) * X.column_stride;
  const Key key =
      X.dtype == DType::float32
          ? RowRun::key_as<Key>(static_cast<const float*>(X.data)[place], false)
          : RowRun::key_as<Key>(static_cast<const double*>(X.data)[place], rows_.rounds_to_float32);
  return channel_key(key, own.kind, own.missing_right, rows_.rules) &
         -static_cast<Key>(channel != 0);
}

template <class Key>
Key Walker<Key>::key(Index row, Index channel) const {
  if (!is_prepared_) return read_key(row, channel);
  const Index lane = row & (lanes - 1);
  return keys_[(row - lane) * view_.channel_count + channel * lanes + lane];
}

template <class Key>
void Walker<Key>::prepare(Range trees) {
  const Index count = rows_.values.rows;
  const Index channels = view_.channel_count;
  if (is_prepared_ || count < few_rows || channels > forest_.steps(trees) ||
      count * channels > most_kept_values)
    return;
  keys_.resize(round_up(count, lanes) * channels);
  Key* next = keys_.data();
  for (Index first = 0; first < count; first += lanes) {
    for (Index channel = 0; channel < channels; ++channel) {
      for (Index row = first; row < first + lanes; ++row)
        *next++ = read_key(std::min(row, count - 1), channel);
    }
  }
  is_prepared_ = true;
}

template <class Key>
void Walker<Key>::find_leaves(Index tree, std::uint32_t* leaves) const {
  const FlatNode<Key>* root = view_.nodes + view_.trees[tree].first_node;
  const int depth = view_.trees[tree].depth;
  const Index count = rows_.values.rows;
  const auto walk = [&]<int Lanes>(Index first, const auto& key_in) {
    const FlatNode<Key>* at[Lanes];
    std::fill_n(at, Lanes, root);
    view_.descend_as_needed(at, depth, key_in);
    for (Index lane = 0; lane < std::min<Index>(Lanes, count - first); ++lane)
      leaves[first + lane] = static_cast<std::uint32_t>(at[lane]->bound);
  };
  Index row = 0;
  for (; is_prepared_ && row < count; row += lanes) {
    const Key* keys = &keys_[row * view_.channel_count];
    walk.template operator()<lanes>(
        row, [keys](int lane, Index channel) { return keys[channel * lanes + lane]; });
  }
  for (; row + lanes / 2 <= count; row += lanes / 2)
    walk.template operator()<lanes / 2>(
        row, [&](int lane, Index channel)
                 __attribute__((always_inline)) { return read_key(row + lane, channel); });
  for (; row < count; ++row)
    walk.template operator()<1>(row, [&](int, Index channel) { return key(row, channel); });
}

template <class Key>
void Walker<Key>::decide(Index tree, std::vector<std::uint32_t>& masks) const {
  masks.resize(2 * view_.trees[tree].leaves - 1);
  const FlatNode<Key>* node = view_.nodes + view_.trees[tree].first_node;
  const Index count = rows_.values.rows;
  for (std::uint32_t& mask : masks) {
    const FlatNode<Key> split = *node++;
    mask = 0;
    if (split.offset == 0) continue;
    const bool is_plain = static_cast<Index>(split.channel) < view_.first_category_channel;
    Index row = 0;
    for (; is_plain && is_prepared_ && row < count; row += lanes) {
      const Key* keys = &keys_[row * view_.channel_count + split.channel * lanes];
      std::uint32_t bits = 0;
      for (int lane = 0; lane < lanes; ++lane)
        bits |= (std::uint32_t{1} << lane) & -std::uint32_t{keys[lane] > split.bound};
      mask |= bits << row;
    }
    for (; row < count; ++row)
      mask |= std::uint32_t{view_.goes_right(split, key(row, split.channel))} << row;
  }
}

template <class Key>
template <class T>
void Walker<Key>::add_leaves(Index tree, const std::uint32_t* leaves, T* scores,
                             Index stride) const {
  const FlatTree own = view_.trees[tree];
  const ForestView<Key> view = view_;
  const Index count = rows_.values.rows;
  for (Index k = 0; k < own.width; ++k) {
    T* score = scores + (own.output + k) * stride;
    for (Index i = 0; i < count; ++i)
      score[i] += view.template leaf_score<T>(own, leaves[i], k,
                                              [&](Index channel) { return key(i, channel); });
  }
}

template <class Key>
template <class T>
void Walker<Key>::add_trees(Range trees, T* scores, Index stride) {
  prepare(trees);
  std::uint32_t leaves[sliced_rows];
  for (Index t = trees.first; t < trees.end(); ++t) {
    find_leaves(t, leaves);
    add_leaves(t, leaves, scores, stride);
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): these are types
#define HASTEN_SCORES(Key, T)                                                          \
  template void Walker<Key>::add_leaves(Index, const std::uint32_t*, T*, Index) const; \
  template void Walker<Key>::add_trees(Range, T*, Index);
// NOLINTEND(bugprone-macro-parentheses)
HASTEN_SCORES(std::uint32_t, float)
HASTEN_SCORES(std::uint32_t, double)
HASTEN_SCORES(std::uint64_t, float)
HASTEN_SCORES(std::uint64_t, double)
template class Walker<std::uint32_t>;
template class Walker<std::uint64_t>;

}  // namespace hasten::cpu
