// Sliced trees, as trees/slices.hpp explains them; and the shared pass for SHAP values, whose loops
// over the rows the compiler vectorises.
#include "backends/cpu/simd/vector.hpp"
#include "backends/cpu/trees/routines.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

template <int Lanes>
void explain_lanes(const ShapJob& job) {
  const Explainer<double, Lanes> explainer{job.sums, job.stack, Lanes,           job.marks,
                                           1,        job.side,  job.interactions};
  const std::uint32_t* masks = job.right_masks;
  explainer.add_tree(job.tree, job.edges, job.values, job.points,
                     [masks](std::int32_t node) { return masks[node]; });
}

void explain(const ShapJob& job) {
  job.lanes == 1 ? explain_lanes<1>(job) : explain_lanes<explained_rows>(job);
}

template <class Key, class In>
void first_row_keys_of(const KeysJob& job) {
  const DenseView& X = job.rows.values;
  const auto* row = static_cast<const In*>(X.data);
  const Index stride = X.column_stride;
  const Index ahead = X.rows > 1 ? X.row_stride : 0;
  const bool rounds = job.rows.rounds_to_float32;
  const KeyRules rules = job.rows.rules;
  auto* keys = static_cast<Key*>(job.keys);
  constexpr Index run = 64;
  for (Index first = 1; first < job.first_category_channel; first += run) {
    const Index count = lesser(run, job.first_category_channel - first);
    In values[run];
    Key flags[run];
    for (Index i = 0; i < count; ++i) {
      const Channel& channel = job.channels[first + i];
      const In* value = row + channel.feature * stride;
      __builtin_prefetch(value + ahead);
      values[i] = *value;
      flags[i] = 2 * Key{channel.kind == ChannelKind::zero_missing} + channel.missing_right;
    }
    // Each step alone is simple enough to be vectorised, which spares a branch on every NaN.
    Key* next = keys + first;
    for (Index i = 0; i < count; ++i) next[i] = RowRun::key_as<Key>(values[i], rounds);
    for (Index i = 0; i < count; ++i)
      next[i] = number_key<Key>(next[i], flags[i] / 2, -(flags[i] % 2), rules);
  }
  for (Index c = job.first_category_channel; c < job.channel_count; ++c)
    keys[c] = channel_key(RowRun::key_as<Key>(row[job.channels[c].feature * stride], rounds),
                          ChannelKind::category, job.channels[c].missing_right, rules);
}

template <class Key>
void first_row_keys(const KeysJob& job) {
  job.rows.values.dtype == DType::float32 ? first_row_keys_of<Key, float>(job)
                                          : first_row_keys_of<Key, double>(job);
}

using Word = std::uint64_t;
using Bits = Vector<Word>;

/// Calls visit(word) for the first word of each vector in a plane.
template <class Visit>
HASTEN_INLINE void for_each_part(const Visit& visit) {
  HASTEN_UNROLL for (int word = 0; word < plane_words; word += lanes<Word>) visit(word);
}

/// Bit j of a byte of the k-th vector becomes bit k of that byte of the j-th. So bytes for 512 rows
/// become planes, and back; a plane has the row 64 j + i in bit j of byte i.
HASTEN_INLINE void transpose_bits(Bits (&bits)[8]) {
  HASTEN_UNROLL for (int step = 0; step < 3; ++step) {
    const int distance = 1 << step;
    const Word mask = Word{0x0101010101010101} * (step == 0 ? 0x55 : step == 1 ? 0x33 : 0x0f);
    HASTEN_UNROLL for (int k = 0; k < 8; ++k) {
      if ((k & distance) != 0) continue;
      const Bits low = bits[k];
      const Bits high = bits[k + distance];
      bits[k] = (low & mask) | ((high << distance) & ~mask);
      bits[k + distance] = ((low >> distance) & mask) | (high & ~mask);
    }
  }
}

HASTEN_INLINE Bits load_bytes(const std::uint8_t* from) { return Bits(load(from)); }

#if defined(__AVX512F__)
/// table[places] for a table of `Size` items, from registers. It reads at least one vector.
template <int Size, class Key>
HASTEN_INLINE Vector<Key> pick(const void* table, Vector<Key> places) {
  using Keys = Vector<Key>;
  const auto* bytes = static_cast<const char*>(table);
  const auto at = __m512i(places);
  if constexpr (Size > 2 * lanes<Key>) {
    const Keys low = pick<Size / 2, Key>(bytes, places);
    const Keys high = pick<Size / 2, Key>(bytes + Size / 2 * sizeof(Key), places);
    if constexpr (sizeof(Key) == 4)
      return Keys(_mm512_mask_blend_epi32(_mm512_test_epi32_mask(at, _mm512_set1_epi32(Size / 2)),
                                          __m512i(low), __m512i(high)));
    else
      return Keys(_mm512_mask_blend_epi64(_mm512_test_epi64_mask(at, _mm512_set1_epi64(Size / 2)),
                                          __m512i(low), __m512i(high)));
  } else {
    const __m512i low = _mm512_loadu_si512(bytes);
    const __m512i high = Size > lanes<Key> ? _mm512_loadu_si512(bytes + 64) : low;
    return Keys(sizeof(Key) == 4 ? _mm512_permutex2var_epi32(low, at, high)
                                 : _mm512_permutex2var_epi64(low, at, high));
  }
}

/// The number of bounds below each key.
template <int Levels, class Key>
void rank_keys(const Key* keys, const Key* bounds, std::uint8_t* ranks) {
  constexpr int together = 4;
  for (int first = 0; first < sliced_rows; first += together * lanes<Key>) {
    Vector<Key> rank[together] = {};
    const auto descend = [&]<int Size>() __attribute__((always_inline)) {
      HASTEN_UNROLL for (int v = 0; v < together; ++v) {
        const auto is_above =
            load(keys + first + v * lanes<Key>) > pick<Size, Key>(bounds + Size, rank[v]);
        rank[v] = is_above ? rank[v] + rank[v] + 1 : rank[v] + rank[v];
      }
    };
    [&]<int... Level>(std::integer_sequence<int, Level...>) __attribute__((always_inline)) {
      (descend.template operator()<1 << Level>(), ...);
    }(std::make_integer_sequence<int, Levels>{});
    HASTEN_UNROLL for (int v = 0; v < together; ++v) {
      std::uint8_t* target = ranks + first + v * lanes<Key>;
      if constexpr (sizeof(Key) == 4)
        store(target, _mm512_maskz_cvtepi32_epi8(0xffff, __m512i(rank[v])));
      else
        store(target, _mm512_maskz_cvtepi64_epi8(0xff, __m512i(rank[v]))[0]);
    }
  }
}
#else
template <int Levels, class Key>
void rank_keys(const Key* keys, const Key* bounds, std::uint8_t* ranks) {
  constexpr int together = 8;
  for (int first = 0; first < sliced_rows; first += together) {
    std::uint64_t place[together] = {1, 1, 1, 1, 1, 1, 1, 1};
    HASTEN_UNROLL for (int level = 0; level < Levels; ++level) {
      HASTEN_UNROLL for (int i = 0; i < together; ++i) {
        place[i] += place[i] + (keys[first + i] > bounds[place[i]] ? 1 : 0);
        // GCC 12 would turn this into gathers, and get them wrong.
        asm("" : "+r"(place[i]));
      }
    }
    HASTEN_UNROLL for (int i = 0; i < together; ++i) ranks[first + i] = place[i] - (1 << Levels);
  }
}
#endif

/// Where the channel's column begins, in values.
Index column_start(const RowRun& rows, const Channel& channel) {
  return (rows.by_slot ? channel.slot : channel.feature) * rows.values.column_stride;
}

/// With the lowest key for a missing value, which is marked. Rows past the last are zeros.
template <class Key, class In, ChannelKind Kind>
void read_keys(const RowRun& rows, const Channel& channel, Key* __restrict keys,
               std::uint8_t* __restrict missing) {
  const DenseView& X = rows.values;
  const In* column = static_cast<const In*>(X.data) + column_start(rows, channel);
  alignas(64) In gathered[sliced_rows];
  if (X.row_stride != 1 || X.rows < sliced_rows) {
    const Index stride = X.row_stride;
    const Index count = X.rows;
    _Pragma("GCC unroll 8") for (Index i = 0; i < count; ++i) gathered[i] = column[i * stride];
    for (Index i = count; i < sliced_rows; ++i) gathered[i] = 0;
    column = gathered;
  }
  const bool rounds = rows.rounds_to_float32;
  const KeyRules rules = rows.rules;
  // As in `first_row_keys_of`, each step has a loop of its own.
  for (int i = 0; i < sliced_rows; ++i) keys[i] = RowRun::key_as<Key>(column[i], rounds);
  if (Kind != ChannelKind::number || rules.flushes_tiny) {
    for (int i = 0; i < sliced_rows; ++i) keys[i] = channel_key(keys[i], Kind, true, rules);
  }
  for (int i = 0; i < sliced_rows; ++i) missing[i] = keys[i] == missing_key<Key>;
  // The highest key wraps round to the lowest.
  for (int i = 0; i < sliced_rows; ++i) keys[i] += keys[i] == missing_key<Key>;
}

template <class Key, class In>
void read_keys(const RowRun& rows, const Channel& channel, Key* keys, std::uint8_t* missing) {
  using enum ChannelKind;
  (channel.kind == number         ? read_keys<Key, In, number>
   : channel.kind == zero_missing ? read_keys<Key, In, zero_missing>
                                  : read_keys<Key, In, category>)(rows, channel, keys, missing);
}

/// A run of a contiguous column ends before the processor has begun to follow it.
void prefetch_column(const RowRun& rows, const Channel& channel) {
  const DenseView& X = rows.values;
  if (X.row_stride != 1) return;
  const Index size = X.dtype == DType::float32 ? 4 : 8;
  const char* column = static_cast<const char*>(X.data) + column_start(rows, channel) * size;
  for (Index at = 0; at < X.rows * size; at += 64) __builtin_prefetch(column + at);
}

/// The i-th of `count` planes gets the rows whose four bits make at least i, and those in `also`.
HASTEN_INLINE void store_at_least(const Bits* bits, Bits also, int count, Word* planes) {
  HASTEN_UNROLL for (int i = 0; i <= 16; ++i) {
    if (i == count) break;
    Bits passing = i < 16 ? ~Bits{} : Bits{};
    HASTEN_UNROLL for (int k = 0; k < 4; ++k) {
      if (i < 16) passing = (i >> k & 1) != 0 ? passing & bits[k] : passing | bits[k];
    }
    store(planes + i * plane_words, passing | also);
  }
}

void store_planes(const SlicedColumn& column, const std::uint8_t* ranks,
                  const std::uint8_t* missing, Word* planes) {
  for (int word = 0; word < plane_words; word += lanes<Word>) {
    Bits bits[8];
    Bits absent{};
    HASTEN_UNROLL for (int j = 0; j < 8; ++j) {
      bits[j] = load_bytes(ranks + 64 * j + 8 * word);
      absent |= load_bytes(missing + 64 * j + 8 * word) << j;
    }
    transpose_bits(bits);
    Word* highs = planes + word + column.lows * plane_words;
    store_at_least(bits, Bits{}, column.lows, planes + word);
    store_at_least(bits + 4, Bits{}, column.highs, highs);
    if (column.channel.missing_right)
      store_at_least(bits + 4, absent, column.highs, highs + column.highs * plane_words);
  }
}

template <class Key>
void make_planes(const PlaneJob& job) {
  alignas(64) Key keys[sliced_rows];
  alignas(64) std::uint8_t missing[sliced_rows];
  alignas(64) std::uint8_t ranks[sliced_rows];
  for (Index c = 0; c < job.column_count; ++c) {
    const SlicedColumn& column = job.columns[c];
    if (c == 0 || column.channel.feature != job.columns[c - 1].channel.feature ||
        column.channel.kind != job.columns[c - 1].channel.kind) {
      job.rows.values.dtype == DType::float32
          ? read_keys<Key, float>(job.rows, column.channel, keys, missing)
          : read_keys<Key, double>(job.rows, column.channel, keys, missing);
    }
    if (c + 1 < job.column_count) prefetch_column(job.rows, job.columns[c + 1].channel);
    with_constant<8>(column.levels, [&]<int Levels>() {
      rank_keys<Levels>(keys, static_cast<const Key*>(job.bounds) + column.first_bound, ranks);
    });
    store_planes(column, ranks, missing, job.planes + column.first_word);
  }
}

HASTEN_INLINE Bits passing(const Word* planes, PlaneTest test) {
  const Word* high = planes + test.high;
  return load(high) | (load(high - plane_words) & load(planes + test.low));
}

void test_sets(const LeafJob& job) {
  for (int s = 0; s < job.tree.sets; ++s) {
    const SlicedSet set = job.sets[job.tree.first_set + s];
    for_each_part([&](int word) {
      Bits members{};
      for (Index i = set.first_test; i < set.first_test + set.tests; ++i)
        members ^= passing(job.planes + word, job.set_tests[i]);
      store(job.set_planes + s * plane_words + word, members);
    });
  }
}

/// Writes the planes of the leaves' bits, and returns how many there are.
int find_leaf_bits(const LeafJob& job, Word* bits) {
  const SlicedSplit* splits = job.splits + job.tree.first_split;
  const int count = job.tree.splits;
  const Word* planes = job.planes;
  if (job.tree.is_symmetric) {
    for (int level = 0; level < count; ++level) {
      for_each_part([&](int word) {
        store(bits + (count - 1 - level) * plane_words + word,
              passing(planes + word, splits[level].test));
      });
    }
    return count;
  }
  Word* from_leaf = job.scratch;
  for_each_part([&](int word) {
    store(from_leaf + word, ~Bits{});
    store(from_leaf + (count + 1) * plane_words + word, Bits{});
  });
  _Pragma("GCC unroll 2") for (int i = 0; i < count; ++i) {
    const SlicedSplit split = splits[i];
    for_each_part([&](int word) {
      Word* own = from_leaf + word;
      store(own + split.first_right_leaf,
            load(own + split.end_leaf) |
                (load(own + split.first_leaf) & passing(planes + word, split.test)));
    });
  }
  const int width = 32 - __builtin_clz(count);
  for_each_part([&](int word) {
    Bits changes{};
    for (int k = width - 1; k >= 0; --k) {
      Bits other{};
      Index leaf = 1 << k;
      for (; leaf + (2 << k) <= count; leaf += 4 << k) {
        changes ^= load(from_leaf + leaf * plane_words + word);
        other ^= load(from_leaf + (leaf + (2 << k)) * plane_words + word);
      }
      changes ^= leaf <= count ? other ^ load(from_leaf + leaf * plane_words + word) : other;
      store(bits + k * plane_words + word, changes);
    }
  });
  return width;
}

void find_leaves(const LeafJob& job) {
  test_sets(job);
  alignas(64) Word planes[16 * plane_words];
  const int width = find_leaf_bits(job, planes);
  for (int byte = 0; byte < (width > 8 ? 2 : 1); ++byte) {
    for (int word = 0; word < plane_words; word += lanes<Word>) {
      Bits bits[8];
      HASTEN_UNROLL for (int k = 0; k < 8; ++k) bits[k] =
          8 * byte + k < width ? load(planes + (8 * byte + k) * plane_words + word) : Bits{};
      transpose_bits(bits);
      HASTEN_UNROLL for (int j = 0; j < 8; ++j)
          store(job.leaves + byte * sliced_rows + 64 * j + 8 * word, bits[j]);
    }
  }
}

#if defined(__AVX512F__)
template <int Size, class T>
void add_picked(const T* values, const std::uint8_t* leaves, T* scores) {
  using Key = KeyOf<T>;
  // A copy, so that it stays in registers.
  alignas(64) T table[greater(Size, lanes<T>)];
  __builtin_memcpy(table, values, sizeof table);
  for (int i = 0; i < sliced_rows; i += lanes<T>) {
    const auto* bytes = reinterpret_cast<const __m128i*>(leaves + i);
    const auto places =
        Vector<Key>(sizeof(T) == 4 ? _mm512_maskz_cvtepu8_epi32(0xffff, _mm_loadu_si128(bytes))
                                   : _mm512_maskz_cvtepu8_epi64(0xff, _mm_loadl_epi64(bytes)));
    store(scores + i, load(scores + i) + Vector<T>(pick<Size, Key>(table, places)));
  }
}
#endif

template <class T>
void add_values(const void* leaf_values, [[maybe_unused]] Index count, const std::uint8_t* leaves,
                void* row_scores) {
  const auto* values = static_cast<const T*>(leaf_values);
  auto* scores = static_cast<T*>(row_scores);
#if defined(__AVX512F__)
  if (count <= 2 * lanes<T>) return add_picked<2 * lanes<T>>(values, leaves, scores);
  if (count <= 4 * lanes<T>) return add_picked<4 * lanes<T>>(values, leaves, scores);
  if (count <= 8 * lanes<T>) return add_picked<8 * lanes<T>>(values, leaves, scores);
  if (count <= 16 * lanes<T>) return add_picked<16 * lanes<T>>(values, leaves, scores);
#endif
  constexpr int together = 16 / sizeof(T);
  _Pragma("GCC unroll 4") for (int i = 0; i < sliced_rows; i += together) {
    const auto found = [&]<int... I>(std::integer_sequence<int, I...>) {
      return Vector<T, together>{values[leaves[i + I]]...};
    }(std::make_integer_sequence<int, together>{});
    store(scores + i, load<T, together>(scores + i) + found);
  }
}

}  // namespace

constinit const TreeRoutines tree_routines{
    explain,
    {first_row_keys<std::uint32_t>, first_row_keys<std::uint64_t>},
    {make_planes<std::uint32_t>, make_planes<std::uint64_t>},
    find_leaves,
    {add_values<float>, add_values<double>}};

}  // namespace hasten::cpu::HASTEN_ISA
