#include "backends/gpu/neighbors/ordering.hpp"

#include <bit>

#include "backends/gpu/sort.hpp"

namespace hasten::gpu {
namespace {

/// One level of the tree. Its nodes are runs of `node_size` places, of which the last may be short.
struct Level {
  PanelView<float> panel;
  Index columns;
  Index node_size;
  const std::uint32_t* places;
  float* spreads;  ///< For each node and column.
};

struct SampleSpreads {
  static constexpr int samples = 32;
  Level level;

  HASTEN_DEVICE void operator()(Index thread) const {
    const Index first = thread / level.columns * level.node_size;
    const Index size = std::min(level.node_size, level.panel.count - first);
    const float* column = level.panel.values + thread % level.columns * level.panel.stride;
    float values[samples];
    float mean = 0;
    HASTEN_UNROLL for (int k = 0; k < samples; ++k) {
      values[k] = column[level.places[first + k * size / samples]];
      mean += values[k] / samples;
    }
    float spread = 0;
    HASTEN_UNROLL for (const float value : values) spread += (value - mean) * (value - mean);
    level.spreads[thread] = spread;
  }
};

struct WriteWidestKeys {
  Level level;
  std::uint32_t* keys;

  HASTEN_DEVICE void operator()(Index at) const {
    const float* spreads = level.spreads + at / level.node_size * level.columns;
    Index widest = 0;
    for (Index j = 1; j < level.columns; ++j) widest = spreads[j] > spreads[widest] ? j : widest;
    keys[at] = key_of(level.panel.values[widest * level.panel.stride + level.places[at]]);
  }
};

}  // namespace

RowList spatial_order(Queue& queue, const PanelView<float>& panel, Index columns) {
  const RowList rows = rows_in(queue, {0, panel.count});
  const Array<std::uint32_t> keys(queue, panel.count);
  const Array<float> spreads(queue, ceil_div(panel.count, panel_rows) * columns);
  auto* places = reinterpret_cast<std::uint32_t*>(rows.data());
  for (auto size = static_cast<Index>(std::bit_ceil<std::uint64_t>(panel.count)); size > panel_rows;
       size /= 2) {
    const Chunks nodes{panel.count, size};
    std::vector<Index> starts(nodes.count() + 1, panel.count);
    for (Index node = 0; node < nodes.count(); ++node) starts[node] = nodes[node].first;
    const Level level{panel, columns, size, places, spreads.data()};
    for_each(queue, nodes.count() * columns, SampleSpreads{level});
    for_each(queue, panel.count, WriteWidestKeys{level, keys.data()});
    Segments(queue, std::move(starts)).sort(keys.data(), places);
  }
  for_each(queue, panel.count,
           [=] HASTEN_KERNEL(Index at) { places[at] = panel.rows[places[at]]; });
  return rows;
}

}  // namespace hasten::gpu
