#include "backends/cpu/simd/splits.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

HASTEN_INLINE Reals to_reals(Longs values) {
#if defined(__x86_64__) && !defined(__AVX512F__)
  // Each half of a word goes into the low bits of a double, whose constant part is then taken off.
  using Words = Vector<std::uint64_t>;
  const auto high = Reals((Words(values) >> 32) ^ 0x4530000080000000);
  const auto low = Reals((Words(values) & 0xffffffff) | 0x4330000000000000);
  return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
#else
  return __builtin_convertvector(values, Reals);
#endif
}

/// The left side has `extra` beside the bins.
template <bool CountsRows, bool Shrinks>
double bound_scores(const Scan& scan, const Sums& extra, double* bounds) {
  const SplitRules& rules = scan.rules;
  const Sums rest = scan.total - extra;
  // In units of the fixed-point sums.
  const double l1 = rules.l1 / rules.gradient_unit;
  const double guard = rules.rules == Rules::scikit_learn ? scikit_learn_guard : 0;
  const double l2 = (rules.l2 + guard) / rules.hessian_unit;
  const double unit = rules.gradient_unit * rules.gradient_unit / rules.hessian_unit;
  const std::int64_t least_hessian = rules.least_hessian;
  const std::int64_t least_rows = rules.least_rows;
  const Sums left_base = extra;
  const std::int64_t* gradients = scan.gradients;
  const std::int64_t* hessians = scan.hessians;
  const std::int64_t* counts = scan.rows;
  Reals highest = splat(-1.0);
  for (Index b = 0, bins = scan.bins; b < bins; b += lanes<double>) {
    const Longs gradient = load(gradients + b);
    const Longs left_hessian = load(hessians + b) + left_base.hessian;
    const Longs right_hessian = rest.hessian - load(hessians + b);
    Longs shortfall = (left_hessian - least_hessian) | (right_hessian - least_hessian);
    if constexpr (CountsRows) {
      const Longs rows = load(counts + b);
      shortfall |= (rows + (left_base.rows - least_rows)) | ((rest.rows - least_rows) - rows);
    }
    Reals left = to_reals(gradient + left_base.gradient);
    Reals right = to_reals(rest.gradient - gradient);
    if constexpr (Shrinks) {
      left = greater(magnitude(left) - l1, Reals{});
      right = greater(magnitude(right) - l1, Reals{});
    }
    const Reals left_curvature = to_reals(left_hessian) + l2;
    const Reals right_curvature = to_reals(right_hessian) + l2;
    const Reals score = multiply_add(left * left, right_curvature, right * right * left_curvature) *
                        unit / (left_curvature * right_curvature);
    const Reals bound = shortfall < 0 ? splat(-1.0) : score;
    store(bounds + b, bound);
    highest = greater(bound, highest);
  }
  return -lane_minimum(-highest)[0];
}

template <bool CountsRows>
ScanResult scan_bins(const Scan& scan) {
  const std::int64_t* entry = scan.entries;
  std::int64_t* gradients = scan.gradients;
  std::int64_t* hessians = scan.hessians;
  std::int64_t* rows = scan.rows;
  const Index bins = scan.bins;
  Sums sum;
  _Pragma("GCC unroll 4") for (Index b = 0; b < bins; ++b, entry += CountsRows ? 4 : 2) {
    gradients[b] = sum.gradient += entry[0];
    hessians[b] = sum.hessian += entry[1];
    if constexpr (CountsRows) rows[b] = sum.rows += entry[2];
  }
  // One side of every split has present values alone.
  if (sum.hessian < scan.rules.least_hessian) return {{}, {-1, -1}};
  // The last vector is filled with repeats of the last split.
  store(gradients + bins, splat(sum.gradient));
  store(hessians + bins, splat(sum.hessian));
  if constexpr (CountsRows) store(rows + bins, splat(sum.rows));

  const auto bound =
      scan.rules.l1 > 0 ? bound_scores<CountsRows, true> : bound_scores<CountsRows, false>;
  const Sums missing = scan.total - sum;
  return {missing,
          {bound(scan, {}, scan.bounds[0]),
           missing.is_zero() ? -1 : bound(scan, missing, scan.bounds[1])}};
}

#if defined(__AVX2__) || defined(__aarch64__)
/// For each mask of eight rows, the bytes of those that it marks.
struct Shuffles {
  alignas(16) std::uint8_t bytes[256][16] = {};
  std::uint8_t counts[256] = {};

  consteval Shuffles() {
    for (int mask = 0; mask < 256; ++mask) {
      for (int byte = 0, next = 0; byte < 16; ++byte) {
        if ((mask >> (7 - byte / 2) & 1) != 0) bytes[mask][next++] = byte;
        counts[mask] = next / 2;
      }
    }
  }
};
constexpr Shuffles shuffles;

HASTEN_INLINE void store_marked(std::uint16_t* to, Vector<std::uint16_t, 8> rows, Index mask) {
  const auto order = load<std::uint8_t, 16>(shuffles.bytes[mask]);
#if defined(__aarch64__)
  store(to, vqtbl1q_u8(uint8x16_t(rows), uint8x16_t(order)));
#else
  store(to, _mm_shuffle_epi8(__m128i(rows), __m128i(order)));
#endif
}
#endif

}  // namespace

double scan_flags(const Scan& scan) {
  std::int64_t* __restrict gradients = scan.gradients;
  std::int64_t* __restrict hessians = scan.hessians;
  const std::int64_t* __restrict entries = scan.entries;
  for (Index b = 0, bins = scan.bins; b < bins; ++b)
    gradients[b] = entries[2 * b], hessians[b] = entries[2 * b + 1];
  store(gradients + scan.bins, Longs{});
  store(hessians + scan.bins, Longs{});
  return (scan.rules.l1 > 0 ? bound_scores<false, true>
                            : bound_scores<false, false>)(scan, {}, scan.bounds[0]);
}

ScanResult scan(const Scan& scan) {
  return scan.counts_rows ? scan_bins<true>(scan) : scan_bins<false>(scan);
}

template <class Code>
Index partition(std::uint16_t* rows, Index count, const Code* codes, const std::uint8_t* goes_left,
                std::uint16_t* scratch) {
  Index left = 0;
  Index i = 0;
#if defined(__AVX2__) || defined(__aarch64__)
  for (; i + 8 <= count; i += 8) {
    Index mask = 0;
    HASTEN_UNROLL for (int k = 0; k < 8; ++k) mask = 2 * mask + goes_left[codes[rows[i + k]]];
    const auto eight = load<std::uint16_t, 8>(rows + i);
    store_marked(rows + left, eight, mask);
    store_marked(scratch + (i - left), eight, mask ^ 255);
    left += shuffles.counts[mask];
  }
#endif
  for (; i < count; ++i) {
    const std::uint16_t row = rows[i];
    rows[left] = row;
    scratch[i - left] = row;
    left += goes_left[codes[row]];
  }
  __builtin_memcpy(rows + left, scratch, (count - left) * sizeof(std::uint16_t));
  return left;
}

template Index partition(std::uint16_t*, Index, const std::uint8_t*, const std::uint8_t*,
                         std::uint16_t*);
template Index partition(std::uint16_t*, Index, const std::uint16_t*, const std::uint8_t*,
                         std::uint16_t*);

}  // namespace hasten::cpu::HASTEN_ISA
