// Rules pairs out by lower bounds on their distances: first whole tiles by their boxes, and then
// single pairs, in float32 or on tensor cores.
#pragma once

#include "backends/gpu/panel.hpp"

namespace hasten::gpu {

/// A norm that is at most the metric's, of the panels' rows.
enum class Bound : std::uint8_t { none, euclidean, manhattan, chebyshev };

/// A panel in a vendor's own layout, or empty.
struct TunedPanel {
  Array<std::uint32_t> words;
  Array<float> offsets;
};

/// A panel, as the sieve takes it: a tile is `panel_rows` of its places.
struct Tiles {
  /// With a box around each tile in the first `boxed_columns`.
  Tiles(Queue& queue, Panel<float> rows, Bound bound, Index boxed_columns);

  [[nodiscard]] Index size() const { return panel.size(); }
  [[nodiscard]] Index count() const { return ceil_div(size(), panel_rows); }

  Panel<float> panel;
  Array<float> boxes;  ///< For each column, a run of the lows and one of the highs.
  TunedPanel tuned;
};

/// Which tiles of the points meet each tile of the queries.
struct Region {
  Range tiles;
  /// Places with the same label, which is not negative, do not meet. With labels for the queries
  /// alone, the panel meets itself, and its `tiles` count from the diagonal.
  const std::int32_t* labels = nullptr;
  const std::int32_t* point_labels = nullptr;

  [[nodiscard]] HASTEN_SHARED bool is_band() const {
    return labels != nullptr && point_labels == nullptr;
  }
};

struct TilePair {
  std::int32_t down;
  std::int32_t across;
};

/// Eight places by eight, each in two runs of four. Bit 8 i + j is for query i and point j.
struct OpenPairs {
  std::uint64_t mask;
  std::int32_t down;
  std::int32_t across;
};

struct OpenList {
  OpenPairs* squares;
  int* count;
  int gap;  ///< From the start of a square's first run to that of its second.

  HASTEN_DEVICE int offset(int k) const { return k / 4 * gap + k % 4; }
  HASTEN_DEVICE void add(std::uint64_t mask, Index down, Index across) const {
    if (mask != 0)
      squares[atomic_add(count, 1)] = {mask, static_cast<std::int32_t>(down),
                                       static_cast<std::int32_t>(across)};
  }
};

struct SieveJob {
  const Tiles& queries;
  const Tiles& points;
  Bound bound;
  const float* reaches;  ///< For each place of the queries' tiles, by the bound's norm.
  Index pair_cost;       ///< In multiplications, at worst.
};

/// Calls settle(list, its capacity) for one batch of open pairs after another. They may lie beyond
/// the panels' ends.
void sieve(Queue& queue, const SieveJob& job, Region region,
           const std::function<void(const OpenList&, Index)>& settle);

}  // namespace hasten::gpu
