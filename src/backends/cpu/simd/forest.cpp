#include "backends/cpu/forest/routines.hpp"

#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

constexpr int key_lanes = lanes<std::int32_t>;

using Words = Vector<std::uint32_t>;

HASTEN_INLINE Ints lane_numbers() {
  static constexpr std::int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(numbers);
}

HASTEN_INLINE Words buckets_of(const std::int32_t* keys, std::int32_t low, int shift) {
  return (Words(load(keys)) - static_cast<std::uint32_t>(low)) >> shift;
}

template <class Key>
void gather_keys(const char* keys, Index stride, const std::int32_t* rows, Index count,
                 std::int32_t* out, std::int32_t* range) {
  const auto key_at = [=](Index i) {
    Key key;
    __builtin_memcpy(&key, keys + rows[i] * stride, sizeof key);
    return out[i] = key;
  };
  if (count <= 12) {
    std::int32_t low = key_at(0);
    std::int32_t high = low;
    for (Index i = 1; i < count; ++i) {
      const std::int32_t key = key_at(i);
      low = lesser(low, key);
      high = greater(high, key);
    }
    range[0] = low;
    range[1] = high;
    return;
  }
  Index i = 0;
  for (; i + 4 <= count; i += 4) {
    HASTEN_UNROLL for (int k = 0; k < 4; ++k) key_at(i + k);
  }
  for (; i < count; ++i) key_at(i);
  Ints low = splat(out[0]);
  Ints high = low;
  store(out + count, low);
  for (i = 0; i < count; i += key_lanes) {
    low = lesser(low, load(out + i));
    high = greater(high, load(out + i));
  }
  range[0] = lane_minimum(low)[0];
  range[1] = ~lane_minimum(~high)[0];
}

template <int Width>
HASTEN_INLINE void add_amounts(const HistogramJob job) {
  constexpr Index batch = 256;
  constexpr int piece = lesser(Width, lanes<double>);
  const Words copies = Words(lane_numbers() % 4 * job.copy_stride);
  for (Index first = 0; first < job.count; first += batch) {
    const Index count = lesser(batch, job.count - first);
    std::uint32_t cells[batch];
    for (Index i = 0; i < count; i += key_lanes) {
      Words own = buckets_of(job.keys + first + i, job.low, job.shift) * job.pairs + copies;
      if constexpr (Width == 2) own += Words(load(job.slots + first + i));
      store(cells + i, 2 * own);
    }
    const double* amounts = job.amounts + first * Width;
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i) {
      double* cell = job.histogram + cells[i];
      HASTEN_UNROLL for (int k = 0; k < Width; k += piece) store(
          cell + k, load<double, piece>(cell + k) + load<double, piece>(amounts + i * Width + k));
    }
  }
}

void add_rows(const HistogramJob& job) {
  job.slots != nullptr ? add_amounts<2>(job) : add_amounts<4>(job);
}

Index pick(const std::int32_t* keys, Index count, std::int32_t low, int shift,
           const std::uint32_t* bits, std::int32_t* places) {
  const Words words[] = {splat(bits[0]), splat(bits[1]), splat(bits[2]), splat(bits[3])};
  Index picked = 0;
  for (Index i = 0; i < count; i += key_lanes) {
    const Words buckets = buckets_of(keys + i, low, shift);
    const auto is_odd = (buckets & 32) != 0;
    const Words word =
        (buckets & 64) != 0 ? (is_odd ? words[3] : words[2]) : (is_odd ? words[1] : words[0]);
    const Ints numbers = lane_numbers() + static_cast<std::int32_t>(i);
    std::uint32_t hits = lane_bits(
        (Ints(word << (~buckets & 31)) & (numbers - static_cast<std::int32_t>(count))) >> 31);
#if defined(__AVX512F__)
    store(places + picked,
          _mm512_maskz_compress_epi32(static_cast<__mmask16>(hits), __m512i(numbers)));
    picked += __builtin_popcount(std::uint32_t{hits});
    hits = 0;
#endif
    for (; hits != 0; hits &= hits - 1) places[picked++] = numbers[0] + __builtin_ctz(hits);
  }
  return picked;
}

void sum_up_to(const std::int32_t* keys, Index count, std::int32_t last, const double* amounts,
               double* sums) {
  constexpr int piece = lesser(4, lanes<double>);
  static constexpr double zeros[4] = {};
  // Two rows at a time, so that each sum waits for the last half as often.
  Vector<double, piece> totals[2][4 / piece] = {};
  const auto add = [&](int turn, Index i) {
    const double* const choices[] = {zeros, amounts + 4 * i};
    HASTEN_UNROLL for (int k = 0; k < 4 / piece; ++k) totals[turn][k] +=
        load<double, piece>(choices[keys[i] <= last] + k * piece);
  };
  for (Index i = 0; i + 1 < count; i += 2) {
    add(0, i);
    add(1, i + 1);
  }
  if (count % 2 == 1) add(0, count - 1);
  HASTEN_UNROLL for (int k = 0; k < 4 / piece; ++k)
      store(sums + k * piece, totals[0][k] + totals[1][k]);
}

template <int Vectors>
HASTEN_INLINE void sum_some(const std::int32_t* keys, Index count, const double* amounts,
                            double* planes, Index stride) {
  constexpr int width = lanes<double>;
  Reals own[Vectors];
  Reals sums[Vectors][4];
  HASTEN_UNROLL for (int v = 0; v < Vectors; ++v) {
    own[v] = __builtin_convertvector((load<std::int32_t, width>(keys + v * width)), Reals);
    HASTEN_UNROLL for (Reals& sum : sums[v]) sum = Reals{};
  }
  for (Index i = 0; i < count; ++i) {
    const Reals key = splat(static_cast<double>(keys[i]));
    HASTEN_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Reals share = key <= own[v] ? splat(1.0) : Reals{};
      HASTEN_UNROLL for (int k = 0; k < 4; ++k) sums[v][k] =
          multiply_add(share, splat(amounts[4 * i + k]), sums[v][k]);
    }
  }
  HASTEN_UNROLL for (int v = 0; v < Vectors; ++v) {
    HASTEN_UNROLL for (int k = 0; k < 4; ++k) store(planes + k * stride + v * width, sums[v][k]);
  }
}

void sum_up_to_each(const std::int32_t* keys, Index count, const double* amounts, double* planes,
                    Index stride) {
  with_constant<3>((count + lanes<double> - 1) / lanes<double>,
                   [&]<int Vectors>() { sum_some<Vectors>(keys, count, amounts, planes, stride); });
}

template <int Vectors>
HASTEN_INLINE void rank_some(const std::int32_t* keys, Index count, Index first,
                             std::int32_t* ranks) {
  Ints own[Vectors];
  Ints lower[Vectors] = {};
  HASTEN_UNROLL for (int v = 0; v < Vectors; ++v) own[v] = load(keys + first + v * key_lanes);
  for (Index i = 0; i < count; ++i) {
    const Ints key = splat(keys[i]);
    HASTEN_UNROLL for (int v = 0; v < Vectors; ++v) {
#if defined(__AVX512F__)
      lower[v] = key < own[v] ? lower[v] + 1 : lower[v];
#else
      lower[v] -= key < own[v];
#endif
    }
  }
  HASTEN_UNROLL for (int v = 0; v < Vectors; ++v) store(ranks + first + v * key_lanes, lower[v]);
}

void rank_keys(const std::int32_t* keys, Index count, std::int32_t* ranks) {
  for (Index first = 0; first < count; first += 4 * key_lanes) {
    with_constant<4>((count - first + key_lanes - 1) / key_lanes,
                     [&]<int Vectors>() { rank_some<Vectors>(keys, count, first, ranks); });
  }
}

/// Stores the lanes that are within the totals, with -1 in the others, and raises `highest`.
HASTEN_INLINE void publish(Reals values, Index p, Index last, double* out, Reals& highest) {
  static constexpr double numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
  values = load(numbers) < static_cast<double>(last - p) ? values : splat(-1.0);
  store(out + p, values);
  highest = greater(values, highest);
}

HASTEN_INLINE double highest_lane(Reals values) {
  return across_lanes(values, [](Reals a, Reals b) { return greater(a, b); })[0];
}

double gains(const RunningTotals& totals, double* out) {
  Reals highest = splat(-1.0);
  for (Index p = 0; p < totals.last; p += lanes<double>) {
    const double* at = totals.planes + p + 1;
    const Reals left = load(at);
    const Reals right = totals.weight - left;
    const Reals count = load(at + totals.stride);
    Reals squares{};
    for (int k = 0; k < totals.sums; ++k) {
      const Reals excess = load(at + (2 + k) * totals.stride) - left * totals.shapes[k].mean;
      squares += excess * excess * totals.shapes[k].factor;
    }
    Reals gain = squares * totals.weight / (left * right);
    gain = lesser(left, right) >= totals.least_weight ? gain : splat(-1.0);
    gain = lesser(count, totals.count - count) >= totals.least_count ? gain : splat(-1.0);
    publish(gain, p, totals.last, out, highest);
  }
  return highest_lane(highest);
}

/// Each term of a gain is convex in the left weight and its excess. Between two positions that pair
/// stays in a hexagon: the excess can rise by what the rows above the mean bring, which takes some
/// least weight, and likewise fall. So the term is at most its value at a corner.
double bounds(const RunningTotals& totals, double* out) {
  const Reals floor = splat(totals.lightest_row * totals.weight / 4);
  const auto spread = [&](Reals left) { return greater(left * (totals.weight - left), floor); };
  Reals highest = splat(-1.0);
  for (Index p = 0; p < totals.last; p += lanes<double>) {
    const double* at = totals.planes + p;
    const Reals before = load(at);
    const Reals after = load(at + 1);
    const Reals inverses[] = {1 / spread(before), 1 / spread(after)};
    Reals total{};
    for (int k = 0; k < totals.sums; ++k) {
      const SumShape shape = totals.shapes[k];
      const double* sums = at + (2 + k) * totals.stride;
      const Reals start = load(sums) - before * shape.mean;
      const Reals end = load(sums + 1) - after * shape.mean;
      const double* deviations = sums + totals.sums * totals.stride;
      const Reals rise = totals.has_deviations
                             ? (load(deviations + 1) - load(deviations) + (end - start)) / 2
                             : (load(sums + 1) - load(sums)) * (1 - shape.mean);
      const Reals fall = rise - (end - start);
      const Reals rising = rise * shape.inverse_above;
      const Reals falling = fall * shape.inverse_below;
      const Reals top = (start + rise) * (start + rise) /
                        lesser(spread(before + rising), spread(after - falling));
      const Reals bottom = (start - fall) * (start - fall) /
                           lesser(spread(before + falling), spread(after - rising));
      total += shape.factor * greater(greater(top, bottom), greater(start * start * inverses[0],
                                                                    end * end * inverses[1]));
    }
    const Reals counts[] = {load(at + totals.stride), load(at + totals.stride + 1)};
    total = counts[1] - counts[0] > 1 ? total * totals.weight : splat(-1.0);
    total = lesser(counts[1], totals.count - counts[0]) > totals.least_count ? total : splat(-1.0);
    publish(total, p, totals.last, out, highest);
  }
  return highest_lane(highest);
}

}  // namespace

constinit const ForestRoutines forest_routines{
    {gather_keys<std::uint8_t>, gather_keys<std::uint16_t>, gather_keys<std::int32_t>},
    add_rows,
    pick,
    sum_up_to,
    sum_up_to_each,
    rank_keys,
    gains,
    bounds};

}  // namespace hasten::cpu::HASTEN_ISA
