#include "backends/cpu/forest/routines.hpp"

#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

constexpr int key_lanes = lanes<std::int32_t>;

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
      const Reals top =
          (start + rise) * (start + rise) / lesser(spread(before + rising), spread(after - falling));
      const Reals bottom =
          (start - fall) * (start - fall) / lesser(spread(before + falling), spread(after - rising));
      total += shape.factor * greater(greater(top, bottom),
                                      greater(start * start * inverses[0], end * end * inverses[1]));
    }
    const Reals counts[] = {load(at + totals.stride), load(at + totals.stride + 1)};
    total = counts[1] - counts[0] > 1 ? total * totals.weight : splat(-1.0);
    total = lesser(counts[1], totals.count - counts[0]) > totals.least_count ? total : splat(-1.0);
    publish(total, p, totals.last, out, highest);
  }
  return highest_lane(highest);
}

}  // namespace

constinit const ForestRoutines forest_routines{rank_keys, gains, bounds};

}  // namespace hasten::cpu::HASTEN_ISA
