// The compiler's vector types, and the few operations that need an intrinsic.
//
// Files in this folder are compiled once per instruction set, into the namespace HASTEN_ISA. They
// call no inline function from outside it, not even std::min: the linker keeps one copy of such a
// function, and it might be the AVX-512 one. tools/check_structure.py checks the objects.
#pragma once

#include <cstdint>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "backends/cpu/routines.hpp"

#define HASTEN_INLINE inline __attribute__((always_inline))
#define HASTEN_UNROLL _Pragma("GCC unroll 32")
/// Says that no turn of a loop reads what another writes.
#if defined(__clang__)
#define HASTEN_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define HASTEN_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace hasten::cpu::HASTEN_ISA {

#if defined(__AVX512F__)
inline constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
inline constexpr int vector_bytes = 32;
#else
inline constexpr int vector_bytes = 16;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr int vector_registers = 32;
#else
inline constexpr int vector_registers = 16;
#endif

template <class T>
inline constexpr int lanes = vector_bytes / sizeof(T);

template <class T, int N>
struct VectorOf {
  typedef T type __attribute__((vector_size(N * sizeof(T))));  // NOLINT(modernize-use-using)
};

template <class T, int N = lanes<T>>
using Vector = typename VectorOf<T, N>::type;

using Floats = Vector<float>;
using Reals = Vector<double>;
using Ints = Vector<std::int32_t>;
using Longs = Vector<std::int64_t>;
using Bounds = Vector<std::uint16_t>;

template <class T>
HASTEN_INLINE constexpr T lesser(T a, T b) {
  return a < b ? a : b;
}
template <class T>
HASTEN_INLINE constexpr T greater(T a, T b) {
  return a > b ? a : b;
}

template <class T, int N = lanes<T>>
HASTEN_INLINE Vector<T, N> splat(T value) {
  return value - Vector<T, N>{};
}

/// `even` and `odd`, in turn through the lanes.
HASTEN_INLINE Reals alternating(double even, double odd) {
  Reals values{};
  for (int k = 0; k < lanes<double>; ++k) values[k] = k % 2 == 0 ? even : odd;
  return values;
}

template <class T, int N = lanes<T>>
HASTEN_INLINE Vector<T, N> load(const T* from) {
  Vector<T, N> value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T, class V>
HASTEN_INLINE void store(T* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

/// The first `count` lanes from values `stride` apart, and zeros in the rest.
template <class T, int N = lanes<T>>
HASTEN_INLINE Vector<T, N> gather(const T* from, Index stride, Index count) {
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return Vector<T, N>{(I < count ? from[I * stride] : T{})...};
  }(std::make_integer_sequence<int, N>{});
}

/// Reads only the first `count` values, from none to a whole vector.
template <class T, int N = lanes<T>>
HASTEN_INLINE Vector<T, N> load_first(const T* from, Index count) {
#if defined(__AVX512F__)
  const auto mask = static_cast<__mmask16>((1U << count) - 1);
  if constexpr (sizeof(T) == 8)
    return _mm512_maskz_loadu_pd(static_cast<__mmask8>(mask), from);
  else if constexpr (N == 16)
    return _mm512_maskz_loadu_ps(mask, from);
  else
    return _mm256_maskz_loadu_ps(static_cast<__mmask8>(mask), from);
#elif defined(__AVX2__)
  static constexpr std::int32_t masks[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
  const std::int32_t* mask = masks + 8 - count * (sizeof(T) / 4);
  if constexpr (sizeof(T) == 8)
    return _mm256_maskload_pd(from, __m256i(load(mask)));
  else if constexpr (N == 8)
    return _mm256_maskload_ps(from, __m256i(load(mask)));
  else
    return _mm_maskload_ps(from, __m128i(load<std::int32_t, 4>(mask)));
#else
  return gather<T, N>(from, 1, count);
#endif
}

/// Lane for lane, to the type To.
template <class To, class V>
HASTEN_INLINE auto convert(V value) {
  constexpr int count = sizeof(V) / sizeof(value[0]);
  // GCC would widen each half on its own.
#if defined(__AVX512F__)
  if constexpr (sizeof(To) == 8 && sizeof(V) == 32 && count == 8)
    return Reals(_mm512_maskz_cvtps_pd(0xff, value));
  else
#elif defined(__AVX2__)
  if constexpr (sizeof(To) == 8 && sizeof(V) == 16 && count == 4)
    return Reals(_mm256_cvtps_pd(value));
  else
#endif
    return __builtin_convertvector(value, Vector<To, count>);
}

/// A whole vector of To, or its first `count` lanes, from values of another type and any stride.
template <class To, class From>
HASTEN_INLINE Vector<To> read(const From* from, Index stride = 1, Index count = lanes<To>) {
  constexpr int n = lanes<To>;
  if (count >= n)
    return convert<To>(stride == 1 ? load<From, n>(from) : gather<From, n>(from, stride, n));
  return convert<To>(stride == 1 ? load_first<From, n>(from, count)
                                 : gather<From, n>(from, stride, count));
}

template <class T>
HASTEN_INLINE Vector<double, 2> load_pair(const T* from) {
#if defined(__x86_64__)
  if constexpr (sizeof(T) == 4)
    return _mm_cvtps_pd(__m128(_mm_loadu_si64(from)));
  else
#endif
    return Vector<double, 2>{from[0], from[1]};
}

/// Drops the fractions of values below 2^63.
HASTEN_INLINE Longs to_whole(Reals value) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  // Each half of the result comes out in the low bits of a sum with a large constant.
  const Reals whole = _mm256_round_pd(value, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
  const Reals high = whole + 0x1.8p84;
  const Reals low = (whole - (high - 0x1.8p84)) + 0x1.8p52;
  using Words = Vector<std::uint64_t>;
  return Longs((Words(high) << 32) + (Words(low) - Words(splat(0x1.8p52))));
#else
  return __builtin_convertvector(value, Longs);
#endif
}

HASTEN_INLINE Ints load_widened(const std::uint16_t* from) {
  const auto words = load<std::uint16_t, lanes<std::int32_t>>(from);
#if defined(__AVX512F__)
  return Ints(_mm512_maskz_cvtepu16_epi32(0xffff, __m256i(words)));
#elif defined(__AVX2__)
  return Ints(_mm256_cvtepu16_epi32(__m128i(words)));
#else
  return __builtin_convertvector(words, Ints);
#endif
}

template <int Bytes>
HASTEN_INLINE void prefetch_ahead(const void* address) {
  __builtin_prefetch(static_cast<const char*>(address) + Bytes);
}

/// Walks through a lookahead, one prefetch at a time, so as to end with the last of `calls`.
struct Prefetcher {
  const char* next;
  Index step;

  Prefetcher(const Lookahead& ahead, Index calls)
      : next(ahead.begin), step(lesser<Index>(64, (ahead.bytes + calls) / (calls + 1))) {}

  HASTEN_INLINE void advance() {
    __builtin_prefetch(next, 0, 2);
    next += step;
  }
};

/// a * b + c. Nothing else is ever fused.
template <class V>
HASTEN_INLINE V multiply_add(V a, V b, V c) {
  [[maybe_unused]] constexpr bool single = sizeof(a[0]) == 4;
#if defined(__AVX512F__)
  if constexpr (single)
    return _mm512_fmadd_ps(a, b, c);
  else if constexpr (sizeof(V) == 64)
    return _mm512_fmadd_pd(a, b, c);
  else
    return _mm256_fmadd_pd(a, b, c);
#elif defined(__AVX2__)
  if constexpr (single)
    return _mm256_fmadd_ps(a, b, c);
  else
    return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
  if constexpr (single)
    return V(vfmaq_f32(float32x4_t(c), float32x4_t(a), float32x4_t(b)));
  else
    return V(vfmaq_f64(float64x2_t(c), float64x2_t(a), float64x2_t(b)));
#else
  return a * b + c;
#endif
}

/// total += a * b, in the register that `total` is in. Left to itself, GCC moves the totals of a
/// full register tile about until some spill.
template <class V>
HASTEN_INLINE void accumulate(V& total, V a, V b) {
#if defined(__AVX2__)
  V sum = total;
  if constexpr (sizeof(a[0]) == 4)
    asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  else
    asm("vfmadd231pd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  total = sum;
#else
  total = multiply_add(a, b, total);
#endif
}

/// Keeps the compiler from finishing one of several chains before it begins the next.
template <class V, int N>
HASTEN_INLINE void keep_order([[maybe_unused]] V (&values)[N]) {
#if defined(__AVX2__)
  HASTEN_UNROLL for (V& value : values) asm volatile("" : "+v"(value));
#endif
}

HASTEN_INLINE Floats square_root(Floats value) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_ps(0xffff, value);
#elif defined(__AVX2__)
  return _mm256_sqrt_ps(value);
#else
  for (int i = 0; i < lanes<float>; ++i) value[i] = __builtin_sqrtf(value[i]);
  return value;
#endif
}

template <class V>
HASTEN_INLINE V magnitude(V value) {
  return greater(value, -value);
}

/// Each word holds two 16-bit integers; multiplies them pair by pair and adds the two products.
HASTEN_INLINE Ints pair_products(Ints a, Ints b) {
#if defined(__AVX512F__)
  return Ints(_mm512_madd_epi16(__m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return Ints(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#elif defined(__x86_64__)
  return Ints(_mm_madd_epi16(__m128i(a), __m128i(b)));
#elif defined(__aarch64__)
  const auto x = int16x8_t(a);
  const auto y = int16x8_t(b);
  return Ints(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
#else
  return (a >> 16) * (b >> 16) + ((a << 16) >> 16) * ((b << 16) >> 16);
#endif
}

/// One bit per lane of a comparison's result.
HASTEN_INLINE std::uint32_t lane_bits(Ints mask) {
#if defined(__AVX512F__)
  return _mm512_movepi32_mask(__m512i(mask));
#elif defined(__AVX2__)
  return _mm256_movemask_ps(__m256(mask));
#elif defined(__x86_64__)
  return _mm_movemask_ps(__m128(mask));
#else
  return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
}

/// One bit for each lane in which a <= b.
HASTEN_INLINE std::uint32_t bits_at_most(Reals a, Reals b) {
#if defined(__AVX512F__)
  return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_pd(__m256d(a <= b));
#elif defined(__x86_64__)
  return _mm_movemask_pd(__m128d(a <= b));
#else
  const auto mask = a <= b;
  return (mask[0] & 1) | (mask[1] & 2);
#endif
}

/// Combines all lanes, and leaves the result in each.
template <int Distance = 0, class V, class Combine>
HASTEN_INLINE V across_lanes(V value, Combine combine) {
  constexpr int count = sizeof(V) / sizeof(value[0]);
  constexpr int distance = Distance == 0 ? count / 2 : Distance;
  const V partner = [&]<int... I>(std::integer_sequence<int, I...>) {
#if defined(__clang__)
    return __builtin_shufflevector(value, value, (I ^ distance)...);
#else
    return __builtin_shuffle(value, decltype(value < V{}){(I ^ distance)...});
#endif
  }(std::make_integer_sequence<int, count>{});
  if constexpr (distance == 1)
    return combine(value, partner);
  else
    return across_lanes<distance / 2>(combine(value, partner), combine);
}

template <class V>
HASTEN_INLINE auto lane_sum(V value) {
  return across_lanes(value, [](V a, V b) { return a + b; })[0];
}

template <class V>
HASTEN_INLINE V lane_minimum(V value) {
  return across_lanes(value, [](V a, V b) { return lesser(a, b); });
}

/// Calls `function` with `count`, from 1 to Most, as a compile-time constant.
template <int Most, class Function>
HASTEN_INLINE void with_constant(Index count, const Function& function) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, function);
  }
  function.template operator()<Most>();
}

extern const TileRoutines<float> float_tiles;
extern const TileRoutines<double> double_tiles;
extern const RowRoutines float_rows;
extern const RowRoutines double_rows;
extern const ColumnRoutines column_routines;
extern const SparseRoutines sparse_routines;
extern const GridRoutines grid_routines;
extern const FactorRoutines factor_routines;
extern const HistogramRoutines histogram_routines;
extern const LossRoutines loss_routines;
extern const TreeRoutines tree_routines;
extern const ThinRoutines thin_routines;
extern const LinearRoutines linear_routines;
extern const DistanceRoutines distance_routines;
extern const SvmRoutines svm_routines;
extern const ForestRoutines forest_routines;
extern const MixtureRoutines mixture_routines;
extern const ManifoldRoutines manifold_routines;
extern const OrderRoutines order_routines;
extern const PairwiseRoutines pairwise_routines;
extern const Routines all_routines;

}  // namespace hasten::cpu::HASTEN_ISA
