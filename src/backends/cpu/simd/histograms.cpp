// A batch's scattered rows are first copied side by side. Each tile then makes a pass over that
// copy with its histograms in the first-level cache, and fetches its share of the next batch
// meanwhile.
#include "backends/cpu/simd/splits.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

template <int Words>
using Entry = Vector<std::int64_t, Words>;

// With 64-byte vectors in their loop, the updates run a fifth slower.
using Offsets = Vector<std::uint16_t, lesser(lanes<std::uint16_t>, 16)>;

HASTEN_INLINE Offsets load_codes(const std::uint8_t* from) {
  const auto bytes = load<std::uint8_t, sizeof(Offsets) / 2>(from);
#if defined(__AVX2__)
  return Offsets(_mm256_cvtepu8_epi16(__m128i(bytes)));
#else
  return __builtin_convertvector(bytes, Offsets);
#endif
}

constexpr int block_rows = 32;
constexpr int unrolled_rows = 4;

HASTEN_INLINE Entry<2> fixed_pair(const GradientPair& pair, FixedScale scale) {
  const Vector<double, 2> scales{scale.gradient, scale.hessian};
  return __builtin_convertvector(load_pair(&pair.gradient) * scales, Entry<2>);
}

template <int Words, int PanelWords>
void stage(const PanelView& panel, const RowBatch& batch, Staging& staging) {
  constexpr int together = lanes<double> / 2;
  const std::uint64_t* codes = panel.codes;
  const GradientPair* gradients = batch.gradients;
  const Index* rows = batch.rows;
  const Index count = batch.count;
  const Index padded = (count + unrolled_rows - 1) / unrolled_rows * unrolled_rows;
  alignas(64) GradientPair pairs[batch_rows];
  _Pragma("GCC unroll 2") for (Index i = 0; i < count; ++i) {
    const Index row = rows[i];
    pairs[i] = gradients[row];
    HASTEN_UNROLL for (int w = 0; w < PanelWords; ++w) staging.codes[w][i] =
        codes[row * PanelWords + w];
  }
  for (Index i = count; i < padded; ++i) {
    pairs[i] = {};
    for (int w = 0; w < PanelWords; ++w) staging.codes[w][i] = 0;
  }
  const Reals scales = alternating(batch.scale.gradient, batch.scale.hessian);
  for (Index i = 0; i < padded; i += together) {
    const Longs fixed = to_whole(read<double>(&pairs[i].gradient) * scales);
    if constexpr (Words == 2) store(staging.sums + i * Words, fixed);
    HASTEN_UNROLL for (int k = 0; k < (Words == 4 ? together : 0); ++k) {
      store(staging.sums + (i + k) * Words, Entry<2>{fixed[2 * k], fixed[2 * k + 1]});
      store(staging.sums + (i + k) * Words + 2, Entry<2>{i + k < count, 0});
    }
  }
}

/// The rows of the next batch that one pass fetches, some after each block.
struct Fetch {
  const Index* rows;
  const Index* end;
  Index per_block;

  HASTEN_INLINE void next(const PanelView& panel, const GradientPair* gradients) {
    const Index words = panel.words;
    const std::uint64_t* last_words = panel.codes + words - 1;
    const bool straddles = (words & (words - 1)) != 0;  // A row may lie in two cache lines.
    for (const Index* stop = rows + lesser<Index>(per_block, end - rows); rows < stop; ++rows) {
      if (straddles) __builtin_prefetch(panel.codes + *rows * words, 0, 2);
      __builtin_prefetch(last_words + *rows * words, 0, 2);
      __builtin_prefetch(gradients + *rows, 0, 2);
    }
  }
};

/// Adds a block's rows at entry_of(row, column). Columns share no entry, so a row's loads all come
/// before its stores, and need not be checked against them.
template <int Words, int Columns, class EntryOf>
HASTEN_INLINE void add_block(const std::int64_t* sums, Index count, const EntryOf& entry_of) {
  constexpr int piece = lesser(Words, lanes<std::int64_t>);
  for (Index first = 0; first < count; first += unrolled_rows) {
    HASTEN_UNROLL for (Index i = first; i < first + unrolled_rows; ++i) {
      std::int64_t* entries[Columns];
      HASTEN_UNROLL for (int j = 0; j < Columns; ++j) entries[j] = entry_of(i, j);
      HASTEN_UNROLL for (int k = 0; k < Words; k += piece) {
        const Entry<piece> own = load<std::int64_t, piece>(sums + i * Words + k);
        Entry<piece> totals[Columns];
        HASTEN_UNROLL for (int j = 0; j < Columns; ++j) totals[j] =
            load<std::int64_t, piece>(entries[j] + k) + own;
        HASTEN_UNROLL for (int j = 0; j < Columns; ++j) store(entries[j] + k, totals[j]);
      }
    }
  }
}

/// The instructions per update are the limit, so a block's codes become offsets a vector at a time.
template <int Words, int Columns>
__attribute__((noinline)) void add_narrow_tile(const PanelView& panel, const Tile& tile,
                                               const RowBatch& batch, const Staging& staging,
                                               Fetch fetch) {
  constexpr int width = sizeof(Offsets) / 2;
  std::int64_t* histogram = batch.histogram + tile.first_entries[0] * Words;
  Offsets starts;
  for (int k = 0; k < width; ++k)
    starts[k] =
        static_cast<std::uint16_t>((tile.first_entries[k % 8] - tile.first_entries[0]) * Words);
  const auto* codes =
      reinterpret_cast<const std::uint8_t*>(staging.codes[tile.word]) + tile.first_code;
  for (Index first = 0, count = batch.count; first < count; first += block_rows) {
    alignas(64) std::uint16_t offsets[block_rows * 8];
    HASTEN_UNROLL for (int k = 0; k < block_rows * 8; k += width)
        store(offsets + k, load_codes(codes + first * 8 + k) * std::uint16_t{Words} + starts);
    fetch.next(panel, batch.gradients);
    add_block<Words, Columns>(staging.sums + first * Words,
                              lesser<Index>(block_rows, count - first),
                              [&](Index i, int j) { return histogram + offsets[i * 8 + j]; });
  }
}

template <int Words, int Columns>
__attribute__((noinline)) void add_wide_tile(const PanelView& panel, const Tile& tile,
                                             const RowBatch& batch, const Staging& staging,
                                             Fetch fetch) {
  using Code __attribute__((may_alias)) = std::uint16_t;
  std::int64_t* histograms[Columns];
  for (int j = 0; j < Columns; ++j) histograms[j] = batch.histogram + tile.first_entries[j] * Words;
  const auto* codes = reinterpret_cast<const Code*>(staging.codes[tile.word]) + tile.first_code;
  for (Index first = 0, count = batch.count; first < count;
       first += block_rows, codes += 4 * block_rows) {
    fetch.next(panel, batch.gradients);
    add_block<Words, Columns>(
        staging.sums + first * Words, lesser<Index>(block_rows, count - first),
        [&](Index i, int j) { return histograms[j] + Index{codes[i * 4 + j]} * Words; });
  }
}

template <int Words>
void add_panel(const PanelView& panel, const RowBatch& batch, Staging& staging) {
  with_constant<panel_words>(panel.words, [&]<int N>() { stage<Words, N>(panel, batch, staging); });
  const Index tiles = panel.tile_count;
  for (Index t = 0; t < tiles; ++t) {
    const Tile& tile = panel.tiles[t];
    const Fetch fetch{batch.next_rows + batch.next_count * t / tiles,
                      batch.next_rows + batch.next_count * (t + 1) / tiles,
                      (block_rows + tiles - 1) / tiles};
    if (tile.wide)
      with_constant<4>(tile.columns, [&]<int N>() {
        add_wide_tile<Words, N>(panel, tile, batch, staging, fetch);
      });
    else
      with_constant<8>(tile.columns, [&]<int N>() {
        add_narrow_tile<Words, N>(panel, tile, batch, staging, fetch);
      });
  }
}

void add_dense(const PanelView& panel, const RowBatch& batch, Staging& staging) {
  (batch.counts_rows ? add_panel<4> : add_panel<2>)(panel, batch, staging);
}

void add_sparse(const Index* offsets, const std::uint32_t* entries, const RowBatch& batch) {
  const FixedScale scale = batch.scale;
  std::int64_t* histogram = batch.histogram;
  for (Index i = 0; i < batch.count; ++i) {
    const Index far = batch.rows[lesser(i + 8, batch.count - 1)];
    __builtin_prefetch(offsets + far);
    __builtin_prefetch(batch.gradients + far);
    const Index near = batch.rows[lesser(i + 3, batch.count - 1)];
    for (Index e = offsets[near], end = lesser(offsets[near + 1], e + 128); e < end; e += 16)
      __builtin_prefetch(entries + e);

    const Index row = batch.rows[i];
    const Entry<2> pair = fixed_pair(batch.gradients[row], scale);
    _Pragma("GCC unroll 4") for (Index e = offsets[row], end = offsets[row + 1]; e < end; ++e) {
      std::int64_t* entry = histogram + Index{entries[e]} * 2;
      store(entry, load<std::int64_t, 2>(entry) + pair);
    }
  }
}

void add(std::int64_t* __restrict target, const std::int64_t* __restrict source, Index words) {
  for (Index i = 0; i < words; ++i) target[i] += source[i];
}

void subtract(std::int64_t* __restrict target, const std::int64_t* __restrict source, Index words) {
  for (Index i = 0; i < words; ++i) target[i] -= source[i];
}

}  // namespace

constinit const HistogramRoutines histogram_routines{add_dense,
                                                     add_sparse,
                                                     add,
                                                     subtract,
                                                     scan,
                                                     scan_flags,
                                                     partition<std::uint8_t>,
                                                     partition<std::uint16_t>};

}  // namespace hasten::cpu::HASTEN_ISA
