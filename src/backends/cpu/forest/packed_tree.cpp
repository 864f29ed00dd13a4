#include "backends/cpu/forest/packed_tree.hpp"

#include "kernels/trees/keys.hpp"

namespace hasten::cpu {
namespace {

using Key = std::uint32_t;

/// Just above that of infinity.
constexpr Key top_key = 0xff800001;

}  // namespace

void KeyRows::load(const DenseView& X) {
  Key* keys = keys_.reserve(2 * X.rows * X.columns);
  Key missing = 0;
  with_type(X.dtype, [&]<class T>(T) {
    for (Index i = 0; i < X.rows; ++i) {
      const T* row = static_cast<const T*>(X.data) + i * X.row_stride;
      for (Index j = 0; j < X.columns; ++j) {
        const Key key = key_of(static_cast<float>(row[j * X.column_stride]));
        keys[i * X.columns + j] = key;
        missing |= static_cast<Key>(key == missing_key<Key>);
      }
    }
  });
  has_missing_ = missing != 0;
  stride_ = static_cast<Key>(X.columns << missing);
  for (Index i = X.rows - 1; has_missing_ && i >= 0; --i) {
    Key* twice = keys + i * stride_;
    std::replace_copy(keys + i * X.columns, keys + (i + 1) * X.columns, twice + X.columns,
                      missing_key<Key>, top_key);
    std::replace_copy(twice + X.columns, twice + stride_, twice, top_key, Key{0});
  }
}

PackedTree::PackedTree(const DecisionTreeView& tree, Index columns, Index width) : width_(width) {
  const DecisionNodes nodes = tree.nodes;
  const Index count = std::ssize(nodes);
  if (count / 2 > ~top_key) return;
  for (Buffer<Key>& channels : channels_) channels.reserve(count);
  sources_.reserve(count / 2 + 1);
  values_.reserve(sources_.size() * width);
  Key leaves = 0;
  Buffer<Step> steps(count);
  std::vector<Key> places(count);
  Key next = 1;
  for (Index at = 0; at < count; ++at) {
    const DecisionNode node = nodes[at];
    const Key place = places[at];
    if (at > 0 && place == 0) return;
    if (node.left == -1) {
      sources_[leaves] = static_cast<Key>(at);
      for (Index k = 0; k < width; ++k) values_[leaves * width + k] = tree.values[at * width + k];
      steps[place] = {top_key + leaves++, place};
      channels_[0][place] = channels_[1][place] = 0;
      continue;
    }
    if (node.feature < 0 || node.feature >= columns) return;
    steps[place] = {least_right_key<Key>(Rules::scikit_learn, node.threshold) - 1, next};
    channels_[0][place] = static_cast<Key>(node.feature);
    channels_[1][place] = static_cast<Key>(node.feature + (node.missing_left != 0 ? 0 : columns));
    for (const Index child : {node.left, node.right}) {
      if (child <= at || child >= count || std::exchange(places[child], next++) != 0) return;
    }
  }
  steps_ = std::move(steps);
}

void PackedTree::prefetch(const KeyRows& rows) const {
  for (const auto bytes : {std::as_bytes(steps_.span()), std::as_bytes(values_.span()),
                           std::as_bytes(channels_[rows.has_missing() ? 1 : 0].span())}) {
    for (std::size_t at = 0; at < bytes.size(); at += 64) __builtin_prefetch(&bytes[at], 0, 2);
  }
}

// Depths differ widely, so walks that have arrived make room for others every few steps.
void PackedTree::descend(const KeyRows& rows, Walk* walks, Index count, Key* leaves) const {
  const Step* steps = steps_.data();
  const Key* channels = channels_[rows.has_missing() ? 1 : 0].data();
  const Key* keys = rows.keys();
  const std::size_t stride = rows.stride();
  for (int stretch = std::max<int>(std::bit_width<std::uint64_t>(steps_.size()) - 2, 1); count > 0;
       stretch = 4) {
    std::fill_n(walks + count, lanes, walks[count - 1]);
    Index kept = 0;
    for (Index first = 0; first < count; first += lanes) {
      std::size_t at[lanes];
      const Key* own[lanes];
      for (int lane = 0; lane < lanes; ++lane) {
        at[lane] = walks[first + lane].at;
        own[lane] = keys + walks[first + lane].row * stride;
        // The compiler would otherwise add the row's offset anew at every step.
        asm("" : "+r"(own[lane]));
        const Key* later = keys + walks[std::min(first + 2 * lanes, count) + lane].row * stride;
        __builtin_prefetch(later);
        __builtin_prefetch(later + stride - 1);
      }
      for (int step = 0; step < stretch; ++step) {
        HASTEN_UNROLL_SHARED for (int lane = 0; lane < lanes; ++lane) {
          const std::size_t from = at[lane];
          at[lane] = steps[from].left + Key{own[lane][channels[from]] > steps[from].bound};
        }
      }
      HASTEN_UNROLL_SHARED for (int lane = 0; lane < lanes; ++lane) {
        const Walk walk{static_cast<Key>(at[lane]), walks[first + lane].row};
        const Key bound = steps[walk.at].bound;
        leaves[walk.row] = bound - top_key;
        walks[kept] = walk;
        kept += Index{bound < top_key} & Index{first + lane < count};
      }
    }
    count = kept;
  }
}

}  // namespace hasten::cpu
