#include "backends/cpu/neighbors/box_tree.hpp"

#include <numeric>

#include "core/radix_sort.hpp"
#include "kernels/keys.hpp"

namespace hasten::cpu {
namespace {

/// A coordinate above a row number, so that no two are equal.
using Key = std::uint64_t;

/// Puts the `count` least first. Nothing here branches on a comparison with the pivot.
void select_least(std::span<Key> keys, Index count) {
  constexpr Index samples = 15;
  for (int round = 0; std::ssize(keys) > 2 && count > 0 && count < std::ssize(keys); ++round) {
    const Index size = std::ssize(keys);
    if (round == 64) return std::nth_element(keys.begin(), keys.begin() + count, keys.end());
    Key pivot = 0;
    if (size > 512) {
      std::array<Key, samples> sample{};
      for (Index k = 0; k < samples; ++k) sample[k] = keys[(2 * k + 1) * size / (2 * samples)];
      const Index rank = std::clamp<Index>(count * samples / size, 1, samples - 2);
      std::nth_element(sample.begin(), sample.begin() + rank, sample.end());
      pivot = sample[rank];
    } else {
      const auto [low, high] = std::minmax(keys.front(), keys.back());
      pivot = std::min(std::max(keys[size / 2], low), high);
    }
    Index below = 0;
    for (Key& slot : keys) {
      const Key key = slot;
      slot = keys[below];
      keys[below] = key;
      below += static_cast<Index>(key < pivot);
    }
    keys = count <= below ? keys.first(below) : keys.subspan(below);
    if (count > below) count -= below;
  }
  if (keys.size() == 2 && keys[1] < keys[0]) std::swap(keys[0], keys[1]);
}

}  // namespace

template <class T>
class BoxTree::Builder {
 public:
  Builder(BoxTree& tree, const DenseView& X, double* columns)
      : tree_(tree), X_(X), columns_(columns), keys_(X.rows) {
    std::iota(keys_.data(), keys_.data() + X.rows, Key{0});
  }

  void build(const Context& context) {
    constexpr Index task_tiles = 256;
    std::vector<Node> upper;
    for (std::vector<Node> level{tree_.root()}; !level.empty();) {
      parallel_for(context, std::ssize(level), [&](Index k, int) {
        level[k].tiles.count > task_tiles ? split(level[k]) : finish(level[k]);
      });
      for (const Node& node : std::exchange(level, {})) {
        if (node.tiles.count <= task_tiles) continue;
        upper.push_back(node);
        level.insert(level.end(), {node.left(), node.right()});
      }
    }
    for (; !upper.empty(); upper.pop_back()) join_boxes(upper.back());
  }

 private:
  [[nodiscard]] std::span<Key> keys_of(const Node& node) const {
    const Index first = node.tiles.first * tile_size;
    return keys_.span().subspan(first, std::min(node.tiles.count * tile_size, X_.rows - first));
  }
  [[nodiscard]] const T* row_of(Key key) const {
    return static_cast<const T*>(X_.data) + static_cast<std::uint32_t>(key) * X_.row_stride;
  }

  /// At the middle, along the column in which a sample strays most from its mean.
  void split(const Node& node) {
    const std::span<Key> keys = keys_of(node);
    const Index samples = node.tiles.count > 16 ? 128 : 24;
    const Index step = std::ssize(keys) / samples;
    Index widest = 0;
    double spread = 0;
    for (Index j = 0; j < X_.columns; ++j) {
      double mean = 0;
      double deviation = 0;
      for (Index k = 0; k < samples; ++k) mean += row_of(keys[k * step])[j];
      mean /= samples;
      for (Index k = 0; k < samples; ++k) deviation += std::abs(row_of(keys[k * step])[j] - mean);
      if (j == 0 || deviation > spread) std::tie(widest, spread) = std::pair(j, deviation);
    }
    // Float32 keys about a value of the node's own tell its rows apart at any scale.
    const double middle = row_of(keys[0])[widest];
    const double scale = std::isnormal(spread) ? 1 / spread : 1;
    for (Key& key : keys) {
      const auto place = static_cast<float>((row_of(key)[widest] - middle) * scale);
      key = Key{key_of(place)} << 32 | static_cast<std::uint32_t>(key);
    }
    const Index left = node.left().tiles.count * tile_size;
    select_least(keys, left);
    tree_.splits_[node.number].column = widest;
  }

  void finish(const Node& node) {
    if (node.tiles.count == 1) return fill_leaf(node);
    split(node);
    finish(node.left());
    finish(node.right());
    join_boxes(node);
  }

  void fill_leaf(const Node& node) {
    const std::span<Key> keys = keys_of(node);
    const Index first = node.tiles.first * tile_size;
    for (Index k = 0; k < std::ssize(keys); ++k)
      tree_.order_[first + k] = static_cast<std::int32_t>(keys[k]);
    double* box = tree_.box(node);
    for (Index j = 0; j < X_.columns; ++j) {
      T low = row_of(keys[0])[j];
      T high = low;
      double* column =
          columns_ != nullptr ? columns_ + first * X_.columns + j * tile_size : nullptr;
      for (Index k = 0; k < tile_size; ++k) {
        const T value = row_of(keys[std::min<Index>(k, std::ssize(keys) - 1)])[j];
        low = std::min(low, value);
        high = std::max(high, value);
        if (column != nullptr) column[k] = value;
      }
      box[2 * j] = low;
      box[2 * j + 1] = high;
    }
  }

  void join_boxes(const Node& node) {
    const double* left = tree_.box(node.left());
    const double* right = tree_.box(node.right());
    double* box = tree_.box(node);
    for (Index j = 0; j < 2 * X_.columns; j += 2) {
      box[j] = std::min(left[j], right[j]);
      box[j + 1] = std::max(left[j + 1], right[j + 1]);
    }
    Split& split = tree_.splits_[node.number];
    split.value = left[2 * split.column + 1] / 2 + right[2 * split.column] / 2;
  }

  BoxTree& tree_;
  DenseView X_;
  double* columns_;
  Buffer<Key> keys_;
};

BoxTree::BoxTree(const Context& context, const DenseView& coordinates, double* columns)
    : columns_(coordinates.columns),
      order_(coordinates.rows),
      splits_(2 * root().tiles.count),
      boxes_(2 * columns_ * splits_.size()) {
  with_type(coordinates.dtype,
            [&]<class T>(T) { Builder<T>(*this, coordinates, columns).build(context); });
}

Homes BoxTree::homes_of(const Context& context, const DenseView& queries) const {
  const Buffer<Key> keys(2 * queries.rows);
  with_type(queries.dtype, [&]<class T>(T) {
    parallel_for(context, chunks_by_cost(queries.rows, 128), [&](Range run, int) {
      for (Index row = run.first; row < run.end(); ++row) {
        const auto* values = static_cast<const T*>(queries.address(row, 0));
        Node node = root();
        while (node.tiles.count > 1) {
          const Split& split = splits_[node.number];
          node = values[split.column] <= split.value ? node.left() : node.right();
        }
        keys[row] = static_cast<Key>(node.tiles.first) << 32 | static_cast<Key>(row);
      }
    });
  });
  radix_sort(keys.span().first(queries.rows), keys.data() + queries.rows,
             [](Key key) { return static_cast<std::uint32_t>(key >> 32); });
  Homes homes{Buffer<std::int32_t>(queries.rows), Buffer<std::int32_t>(queries.rows)};
  for (Index place = 0; place < queries.rows; ++place) {
    homes.order[place] = static_cast<std::int32_t>(keys[place]);
    homes.tiles[place] = static_cast<std::int32_t>(keys[place] >> 32);
  }
  return homes;
}

void BoxTree::walk(const Walk& walk, Range block, const Homes* homes) const {
  std::array<std::int32_t, tile_size> tiles{};
  for (Index k = 0; k < block.count; ++k)
    tiles[k] = homes != nullptr ? homes->tiles[block.first + k] : (block.first + k) / tile_size;
  const Mask open = walk.reducer.open_queries(block.count);
  for (Index first = 0, end = 0; first < block.count; first = end) {
    while (end < block.count && tiles[end] == tiles[first]) ++end;
    const Mask sharing = open & first_lanes(end) & ~first_lanes(first);
    if (sharing != 0 && walk.reducer.needs({tiles[first], 1})) walk.visit(tiles[first], sharing);
  }
  descend(walk, root(), walk.reducer.open_queries(block.count),
          std::span(tiles).first(block.count));
}

void BoxTree::descend(const Walk& walk, const Node& node, Mask queries,
                      std::span<const std::int32_t> homes) const {
  const Index tile = node.tiles.first;
  if (node.tiles.count == 1 && tile >= homes.front() && tile <= homes.back()) {
    const auto [first, end] = std::ranges::equal_range(homes, tile);
    queries &= ~first_lanes(end - homes.begin()) | first_lanes(first - homes.begin());
  }
  if (queries == 0 || !walk.reducer.needs(node.tiles)) return;
  if (node.tiles.count >= walk.least_tested)
    queries = walk.machine.routines.distances.near_box(walk.queries, queries, box(node));
  if (queries == 0) return;
  if (node.tiles.count == 1) return walk.visit(tile, queries);
  if (node.tiles.count > 256) checkpoint(walk.machine.context);
  const Split& split = splits_[node.number];
  const bool left_first =
      walk.queries.values[split.column * tile_size + std::countr_zero(queries)] <= split.value;
  descend(walk, left_first ? node.left() : node.right(), queries, homes);
  descend(walk, left_first ? node.right() : node.left(), queries, homes);
}

}  // namespace hasten::cpu
