#include "backends/gpu/boosting/histograms.hpp"

#include "core/system.hpp"

namespace hasten::gpu {
namespace {

constexpr Index never = Index{1} << 40;
/// Clearing a tile's local histogram and adding it up take as long as this many dense rows.
constexpr int overhead_rows = 768;

/// Rows of one build, for the columns of one tile.
struct Share {
  int tile;
  int count;
  Index first;
  const std::int32_t* list;
  std::int64_t* histogram;

  HASTEN_DEVICE Index row(Index i) const { return list == nullptr ? first + i : list[first + i]; }
};

/// The tiles' builds lie end to end by cost, and each group takes an equal stretch.
template <class Visit>
HASTEN_DEVICE void for_each_share(const Item& item, const TreeState& state, int tiles,
                                  const Visit& visit) {
  const Index cost = state.header->cost;
  const int builds = state.header->builds;
  const std::int32_t* list = state.header->lists_rows ? state.list : nullptr;
  const Index stretch = at_least((cost * tiles + item.groups() - 1) / item.groups(), overhead_rows);
  const Index end = at_most((item.group() + 1) * stretch, cost * tiles);
  for (Index at = item.group() * stretch; at < end;) {
    const auto tile = static_cast<int>(at / cost);
    const Index start = tile * cost;
    int number =
        first_not(1, builds, [&](int b) { return start + state.builds[b].cost_before <= at; }) - 1;
    for (; number < builds && at < end; ++number) {
      const Build build = state.builds[number];
      const Index next =
          start + (number + 1 < builds ? state.builds[number + 1].cost_before : cost);
      // A build's overhead comes first, and stands for no rows.
      const Index first = at_least(at - (next - build.count), 0);
      const Index last = at_most(next, end) - (next - build.count);
      if (last > first)
        visit(Share{tile, static_cast<int>(last - first), build.first + first, list,
                    state.histogram(build.slot)});
      at = next;
    }
  }
}

HASTEN_DEVICE void add_to_entry(std::int64_t* histogram, Index entry, const Sums& sums,
                                bool counts_rows) {
  std::int64_t* words = histogram + entry * entry_words(counts_rows);
  atomic_add(words, sums.gradient);
  atomic_add(words + 1, sums.hessian);
  if (counts_rows) atomic_add(words + 2, std::int64_t{1});
}

/// Local atomics are quick on 32 bits only, so a sum is two halves, `plane` words apart. Whoever
/// overflows the lower carries into the upper.
struct LocalSums {
  std::uint32_t* cells;
  int plane;
  bool counts_rows;

  HASTEN_DEVICE void clear(const Item& item) const {
    item.barrier();
    auto* pairs = reinterpret_cast<std::uint64_t*>(cells);
    for (int i = item.local(); i < plane / 2 * cell_words(counts_rows); i += item.size())
      pairs[i] = 0;
    item.barrier();
  }

  /// The lower halves go first, so that their results are awaited together.
  template <int Count>
  HASTEN_DEVICE void add(const int (&places)[Count], const Sums& sums) const {
    const auto gradient = static_cast<std::uint64_t>(sums.gradient);
    const auto hessian = static_cast<std::uint64_t>(sums.hessian);
    std::uint32_t before[Count][2];
    HASTEN_UNROLL for (int k = 0; k < Count; ++k) {
      before[k][0] = atomic_add(cells + places[k], static_cast<std::uint32_t>(gradient));
      before[k][1] = atomic_add(cells + places[k] + 2 * plane, static_cast<std::uint32_t>(hessian));
    }
    HASTEN_UNROLL for (int k = 0; k < Count; ++k) {
      atomic_add(cells + places[k] + plane,
                 static_cast<std::uint32_t>((gradient + before[k][0]) >> 32));
      atomic_add(cells + places[k] + 3 * plane,
                 static_cast<std::uint32_t>((hessian + before[k][1]) >> 32));
    }
    if (!counts_rows) return;
    HASTEN_UNROLL for (int k = 0; k < Count; ++k) atomic_add(cells + places[k] + 4 * plane, 1U);
  }

  HASTEN_DEVICE void move_to(std::int64_t* target, int place, int word) const {
    const std::uint32_t* low = cells + place + 2 * word * plane;
    const std::uint64_t sum = word == 2 ? *low : std::uint64_t{low[plane]} << 32 | *low;
    if (sum != 0) atomic_add(target, static_cast<std::int64_t>(sum));
  }
};

/// A thread takes a row. Each column has its own bank of local memory, and at each turn the lanes
/// are at different columns: lane `l` visits column `turn ^ l`.
template <class Code, int Words>
struct DenseHistograms {
  static constexpr int per_word = 4 / sizeof(Code);
  static constexpr int width = Words * per_word;
  static constexpr int load_words = Words < 4 ? Words : 4;
  struct alignas(4 * load_words) Load {
    std::uint32_t words[load_words];
  };

  TreeState state;
  Panel panel;
  const std::uint8_t* codes;
  const Column* columns;
  Index least_local_rows;

  HASTEN_DEVICE void add_locally(const Item& item, const Share& share, const std::uint8_t* tile,
                                 const LocalSums& local) const {
    const GradientPair* pairs = state.header->pairs;
    const FloatScale scale = state.header->scale;
    const int twist = item.local() % width;
    const int word_twist = twist / per_word;
    for (int i = item.local(); i < share.count; i += item.size()) {
      const Index row = share.row(i);
      std::uint32_t words[Words];
      HASTEN_UNROLL for (int part = 0; part < Words / load_words; ++part) {
        const Load loaded = reinterpret_cast<const Load*>(
            tile + row * (4 * Words))[part ^ (word_twist / load_words)];
        HASTEN_UNROLL for (int w = 0; w < load_words; ++w) words[part * load_words + w] =
            loaded.words[w];
      }
      const Sums sums = scale(load_pair(pairs, row));
      HASTEN_UNROLL for (int bit = 1; bit < load_words; bit *= 2) {
        HASTEN_UNROLL for (int w = 0; w < Words; ++w) {
          if ((w & bit) != 0) continue;
          const std::uint32_t low = words[w];
          const std::uint32_t high = words[w | bit];
          words[w] = (word_twist & bit) != 0 ? high : low;
          words[w | bit] = (word_twist & bit) != 0 ? low : high;
        }
      }
      HASTEN_UNROLL for (int w = 0; w < Words; ++w) {
        int places[per_word];
        HASTEN_UNROLL for (int k = 0; k < per_word; ++k) {
          const auto code =
              static_cast<Code>(words[w] >> (8 * sizeof(Code) * (k ^ (twist % per_word))));
          places[k] = code * width + ((w * per_word + k) ^ twist);
        }
        local.add(places, sums);
      }
    }
  }

  HASTEN_DEVICE void operator()(Item item, std::uint32_t* cells) const {
    const LocalSums local{cells, (sizeof(Code) == 1 ? 256 : panel.codes) * width,
                          state.counts_rows};
    for_each_share(item, state, panel.tiles(), [&](const Share& share) {
      const std::uint8_t* tile = codes + share.tile * state.rows * (4 * Words);
      const bool is_local = share.count >= least_local_rows;
      // Four neighbours add up a column, which makes a whole sector of device memory.
      const int j = (is_local ? item.local() / 4 : item.local()) % width;
      const Column column =
          share.tile * width + j < panel.columns ? columns[share.tile * width + j] : Column{};
      if (!is_local) {
        for (Index i = item.local() / width; i < share.count; i += item.size() / width) {
          const Index row = share.row(i);
          const int code = reinterpret_cast<const Code*>(tile)[row * width + j];
          const Sums sums = state.header->scale(load_pair(state.header->pairs, row));
          if (code < column.bins)
            add_to_entry(share.histogram, column.first_entry + code, sums, state.counts_rows);
        }
        return;
      }
      local.clear(item);
      add_locally(item, share, tile, local);
      item.barrier();
      const int words = entry_words(state.counts_rows);
      for (int i = item.local() / (4 * width) * 4 + item.local() % 4; i < column.bins * words;
           i += item.size() / width) {
        const int bin = state.counts_rows ? i / 3 : i / 2;
        local.move_to(share.histogram + column.first_entry * words + i, bin * width + j,
                      i - bin * words);
      }
    });
  }
};

/// A tile is a range of entries, and a few neighbouring threads take a row.
struct SparseHistograms {
  TreeState state;
  BinnedView matrix;
  int entries;
  int tile_entries;
  int threads_per_row;
  Index least_local_rows;

  HASTEN_DEVICE void operator()(Item item, std::uint32_t* cells) const {
    const LocalSums local{cells, tile_entries, false};
    for_each_share(item, state, (entries + tile_entries - 1) / tile_entries,
                   [&](const Share& share) {
                     const bool is_local = share.count >= least_local_rows;
                     const int first = share.tile * tile_entries;
                     const int count = at_most(tile_entries, entries - first);
                     if (is_local) local.clear(item);
                     for (Index i = item.local() / threads_per_row; i < share.count;
                          i += item.size() / threads_per_row) {
                       const Index row = share.row(i);
                       const Sums sums = state.header->scale(load_pair(state.header->pairs, row));
                       for (Index e = matrix.offsets[row] + item.local() % threads_per_row,
                                  end = matrix.offsets[row + 1];
                            e < end; e += threads_per_row) {
                         const std::uint32_t stored = matrix.items[e];
                         const int place[] = {static_cast<int>(stored / 2) - first};
                         if (place[0] >= count) break;
                         if (stored % 2 == 0 || place[0] < 0) continue;
                         if (is_local)
                           local.add(place, sums);
                         else
                           add_to_entry(share.histogram, first + place[0], sums, false);
                       }
                     }
                     if (!is_local) return;
                     item.barrier();
                     for (int i = item.local(); i < 2 * count; i += item.size())
                       local.move_to(share.histogram + 2 * first + i, i / 2, i % 2);
                   });
  }
};

template <class Code, int Words = 8>
void launch_dense(Stream& stream, Shape shape, const TreeState& state, const BinnedMatrix& matrix,
                  const Panel& panel, Index least_local_rows) {
  if constexpr (Words > 2) {
    if (panel.tile_bytes < 4 * Words)
      return launch_dense<Code, Words / 2>(stream, shape, state, matrix, panel, least_local_rows);
  }
  launch(stream, shape,
         DenseHistograms<Code, Words>{state, panel, matrix.view().codes + panel.first_byte,
                                      matrix.columns() + panel.first_column, least_local_rows});
}

}  // namespace

Histograms::Histograms(Queue& queue, const BinnedMatrix& matrix, Index rows)
    : queue_(queue), matrix_(matrix), least_local_rows_(96) {
  const Layout& layout = matrix.layout();
  const std::string forced = os::environment("HASTEN_GPU_HISTOGRAMS");
  if (!forced.empty() && forced != "local" && forced != "global")
    throw InvalidInput("HASTEN_GPU_HISTOGRAMS must be 'local' or 'global', not '" + forced + "'");
  if (!forced.empty()) least_local_rows_ = forced == "local" ? 1 : never;
  if (!layout.sparse || layout.entries == 0) return;

  // Every tile reads the rows again, and a share must bring more values than the tile has entries.
  constexpr Index most_tiles = 8;
  const Index fitting = queue.stream().capabilities().local_bytes / (8 * cell_words(false)) * 2;
  if (forced.empty())
    least_local_rows_ = layout.entries > most_tiles * fitting
                            ? never
                            : std::max<Index>(layout.entries * rows / (4 * layout.stored + 1), 1);
  const Index tiles = least_local_rows_ == never ? 1 : ceil_div(layout.entries, fitting);
  sparse_tile_entries_ = static_cast<int>(round_up(ceil_div(layout.entries, tiles), 2));
}

void Histograms::build(const TreeState& state) const {
  list_rows(queue_, state, overhead_rows);
  const Layout& layout = matrix_.layout();
  const Capabilities& device = queue_.stream().capabilities();
  const auto shape_for = [&](Index local_bytes) {
    if (least_local_rows_ == never || local_bytes > device.local_bytes) local_bytes = 0;
    return Shape{device.units, device.most_threads, static_cast<int>(local_bytes)};
  };
  const Index entry_bytes = 4 * cell_words(state.counts_rows);
  for (const Panel& panel : layout.panels) {
    const Shape shape = shape_for(panel.codes * panel.tile_columns() * entry_bytes);
    const Index least = shape.local_bytes == 0   ? never
                        : least_local_rows_ == 1 ? 1
                                                 : least_local_rows_ * panel.codes / 256;
    (panel.code_bytes == 1
         ? launch_dense<std::uint8_t>
         : launch_dense<std::uint16_t>)(queue_.stream(), shape, state, matrix_, panel, least);
  }
  if (sparse_tile_entries_ == 0) return;
  int threads_per_row = 1;
  while (threads_per_row < device.lanes && 2 * threads_per_row * state.rows <= layout.stored)
    threads_per_row *= 2;
  launch(queue_.stream(), shape_for(sparse_tile_entries_ * entry_bytes),
         SparseHistograms{state, matrix_.view(), static_cast<int>(layout.entries),
                          sparse_tile_entries_, threads_per_row, least_local_rows_});
}

}  // namespace hasten::gpu
