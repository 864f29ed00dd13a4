#include "backends/gpu/neighbors/sieve.hpp"

#include "backends/gpu/pair_tile.hpp"
#include "backends/gpu/tuned.hpp"

namespace hasten::gpu {
namespace {

/// Of a float32 sum over the columns, as a share of its terms.
float summing_error(Index depth) {
  return std::min(static_cast<float>(depth + 16) * 0x1p-23F, 1.0F);
}

struct WriteBoxes {
  PanelView<float> panel;
  Index tiles;
  float* boxes;

  HASTEN_DEVICE void operator()(Index thread) const {
    const Index column = thread / tiles;
    const Index first = thread % tiles * panel_rows;
    const Index end = std::min(first + panel_rows, panel.count);
    // Clamping brings no two rows farther apart, and no sum of squares then overflows.
    constexpr float edge = 1e18F;
    float low = edge;
    float high = -edge;
    for (Index place = first; place < end; ++place) {
      low = at_most(low, panel.values[column * panel.stride + place]);
      high = at_least(high, panel.values[column * panel.stride + place]);
    }
    boxes[thread + column * tiles] = at_least(low - math::fabs(low) * 0x1p-22F, -edge);
    boxes[thread + (column + 1) * tiles] = at_most(high + math::fabs(high) * 0x1p-22F, edge);
  }
};

struct TileSummary {
  float reach;
  std::int32_t label;  ///< Negative unless all its places have the same.
};

struct SummarizeTiles {
  Index places;
  const float* reaches;  ///< May be null.
  const std::int32_t* labels;
  TileSummary* summaries;

  HASTEN_DEVICE void operator()(Index tile) const {
    const Index first = tile * panel_rows;
    TileSummary summary{0, labels != nullptr ? labels[first] : -1};
    for (Index place = first; place < std::min(first + panel_rows, places); ++place) {
      if (reaches != nullptr) summary.reach = at_least(summary.reach, reaches[place]);
      if (labels != nullptr && labels[place] != summary.label) summary.label = -1;
    }
    summaries[tile] = summary;
  }
};

/// Pairs of tiles are numbered down one strip of queries after another, which stays in the cache.
struct ListTilePairs {
  const float* query_boxes;
  const float* point_boxes;
  Index query_tiles;
  Index point_tiles;
  Index columns;
  Index strip;
  Bound bound;
  float error;
  Region region;
  const TileSummary* summaries;
  const TileSummary* point_summaries;
  TilePair* pairs;
  int* count;
  Index first = 0;

  HASTEN_DEVICE void operator()(Index thread) const {
    const Index line = (first + thread) / strip;
    const Index down = line / region.tiles.count * strip + (first + thread) % strip;
    const Index across =
        region.tiles.first + line % region.tiles.count + (region.is_band() ? down : 0);
    if (down >= query_tiles || across >= point_tiles) return;
    const TileSummary own = summaries[down];
    if (own.label >= 0 && own.label == point_summaries[across].label) return;
    const float most = bound == Bound::euclidean ? own.reach * own.reach : own.reach;
    float total = 0;
    for (Index j = 0; j < columns; ++j) {
      const float* a = query_boxes + 2 * j * query_tiles + down;
      const float* b = point_boxes + 2 * j * point_tiles + across;
      const float gap = at_least(at_least(a[0] - b[point_tiles], b[0] - a[query_tiles]), 0.0F);
      total =
          bound == Bound::chebyshev ? gap : total + (bound == Bound::euclidean ? gap * gap : gap);
      if (total * (1 - error) > most) return;
    }
    pairs[atomic_add(count, 1)] = {static_cast<std::int32_t>(down),
                                   static_cast<std::int32_t>(across)};
  }
};

struct SievePairs {
  using Local = PairTile<float>;
  static constexpr int share = Local::share;
  static constexpr int resident_groups = 2;

  Bound bound;
  float error;
  PanelView<float> queries;
  PanelView<float> points;
  const float* reaches;
  const TilePair* pairs;
  OpenList open;

  HASTEN_DEVICE void operator()(Item item, Local& tile) const {
    const Local::Corner corner(item, pairs[item.group()].down, pairs[item.group()].across);
    open.add(bound == Bound::none ? ~std::uint64_t{0} : mask(item, tile, corner), corner.down(0),
             corner.across(0));
  }

  /// What overflows to NaN stays open.
  HASTEN_DEVICE std::uint64_t mask(const Item& item, Local& tile,
                                   const Local::Corner& corner) const {
    float totals[share][share];
    if (bound == Bound::euclidean)
      tile.sum<ProductTerm>(item, corner, queries, points, totals);
    else if (bound == Bound::manhattan)
      tile.sum<AbsoluteTerm>(item, corner, queries, points, totals);
    else
      tile.sum<LargestTerm>(item, corner, queries, points, totals);
    // The lower bound is total × weight + (one size + the other) × size_weight.
    const float weight = bound == Bound::euclidean ? -2 : 1 - error;
    const float size_weight = bound == Bound::euclidean ? 1 - error : -0x1p-22F;
    std::uint64_t bits = 0;
    HASTEN_UNROLL for (int i = 0; i < share; ++i) {
      const float reach = reaches[corner.down(i)];
      const float most = bound == Bound::euclidean ? reach * reach : reach;
      HASTEN_UNROLL for (int j = 0; j < share; ++j) {
        const float sizes = queries.sizes[corner.down(i)] + points.sizes[corner.across(j)];
        const float least = math::fma(totals[i][j], weight, sizes * size_weight);
        if (!(least > most && sizes < 1e38F)) bits |= std::uint64_t{1} << (i * share + j);
      }
    }
    return bits;
  }
};

void sieve_tile_pairs(Queue& queue, const SieveJob& job, const TilePair* pairs, Index count,
                      const std::function<void(const OpenList&, Index)>& settle) {
  constexpr Index most_tiles = 1 << 14;
  const PanelView<float> points = job.points.panel.view();
  const bool is_tuned = job.points.tuned.words.size() > 0;
  const Array<OpenPairs> squares(queue, std::min(count, most_tiles) * group_size);
  const Array<int> listed(queue, 1);
  queue.in_batches(count, job.pair_cost * panel_rows * panel_rows, 1, [&](Range batch) {
    const Chunks parts{batch.count, most_tiles};
    for (Index k = 0; k < parts.count(); ++k) {
      const std::span part(pairs + batch.first + parts[k].first, parts[k].count);
      const OpenList open{squares.data(), listed.fill_bytes(0).data(), is_tuned ? 4 : 64};
      if (is_tuned) {
        tuned_sieve(queue, job, part, open);
      } else {
        launch(queue.stream(), parts[k].count,
               SievePairs{job.bound, summing_error(points.depth), job.queries.panel.view(), points,
                          job.reaches, part.data(), open});
      }
      settle(open, parts[k].count * group_size);
    }
  });
}

}  // namespace

Tiles::Tiles(Queue& queue, Panel<float> rows, Bound bound, Index boxed_columns)
    : panel(std::move(rows)), boxes(queue, 2 * boxed_columns * count()) {
  for_each(queue, boxed_columns * count(), WriteBoxes{panel.view(), count(), boxes.data()});
  if (bound == Bound::euclidean) tuned = tuned_panel(queue, panel.view());
}

void sieve(Queue& queue, const SieveJob& job, Region region,
           const std::function<void(const OpenList&, Index)>& settle) {
  const Index down = job.queries.count();
  if (down == 0 || region.tiles.count == 0) return;
  const Array<TileSummary> summaries(queue, down);
  for_each(queue, down,
           SummarizeTiles{job.queries.size(), job.reaches, region.labels, summaries.data()});
  const Array<TileSummary> point_summaries(queue,
                                           region.point_labels != nullptr ? job.points.count() : 0);
  for_each(queue, point_summaries.size(),
           SummarizeTiles{job.points.size(), nullptr, region.point_labels, point_summaries.data()});
  const Index strip = ceil_div(down, ceil_div(down, 256));
  const Chunks batches{round_up(down, strip) * region.tiles.count, Index{1} << 22};
  const Array<TilePair> pairs(queue, batches[0].count);
  const Array<int> count(queue, 1);
  const Index columns = job.queries.boxes.size() / (2 * down);
  ListTilePairs list{job.queries.boxes.data(),
                     job.points.boxes.data(),
                     down,
                     job.points.count(),
                     columns,
                     strip,
                     job.bound,
                     summing_error(columns),
                     region,
                     summaries.data(),
                     (region.point_labels != nullptr ? point_summaries : summaries).data(),
                     pairs.data(),
                     count.data()};
  for (Index b = 0; b < batches.count(); ++b) {
    list.first = batches[b].first;
    count.fill_bytes(0);
    for_each(queue, batches[b].count, list);
    sieve_tile_pairs(queue, job, pairs.data(), count.read()[0], settle);
  }
}

}  // namespace hasten::gpu
