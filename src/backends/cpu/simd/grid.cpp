// Distances between rows of 16-bit integers, and bounds made from them; see ../grid.hpp.
#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

constexpr int width = lanes<std::int32_t>;
constexpr int tile_rows = vector_registers == 32 ? 8 : 4;
constexpr std::int32_t largest_int = 0x7fffffff;

HASTEN_INLINE Floats narrowed(Reals first, Reals second) {
  const auto low = convert<float>(first);
  const auto high = convert<float>(second);
#if defined(__AVX512F__)
  return _mm512_maskz_insertf32x8(0xffff, _mm512_castps256_ps512(low), high, 1);
#elif defined(__AVX2__)
  return _mm256_set_m128(high, low);
#else
  return Floats{low[0], low[1], high[0], high[1]};
#endif
}

/// Calls `function` with whether sums of pair products take one instruction, which not every CPU
/// with AVX-512 has.
template <class Function>
HASTEN_INLINE void with_fusion(const Function& function) {
#if defined(__AVX512F__)
  if (__builtin_cpu_supports("avx512vnni")) return function.template operator()<true>();
#endif
  function.template operator()<false>();
}

template <bool Fused>
HASTEN_INLINE Ints add_pair_products(Ints total, Ints a, Ints b) {
#if defined(__AVX512F__)
  if constexpr (Fused) asm("vpdpwssd %2, %1, %0" : "+v"(total) : "v"(a), "v"(b));
#endif
  return Fused ? total : total + pair_products(a, b);
}

HASTEN_INLINE std::int32_t pair_at(const std::int16_t* row, Index k) {
  std::int32_t pair = 0;
  __builtin_memcpy(&pair, row + 2 * k, sizeof pair);
  return pair;
}

/// (row - origin) × scale for the columns from j, rounded to float32 only at the end.
template <class T>
HASTEN_INLINE Floats on_grid(const T* row, const T* origin, T scale, Index j, Index columns) {
  const auto part = [&](Index from) __attribute__((always_inline)) {
    return (read<T>(row + from, 1, greater<Index>(columns - from, 0)) - load(origin + from)) *
           scale;
  };
  if constexpr (sizeof(T) == 4) {
    return part(j);
  } else {
    return narrowed(part(j), part(j + width / 2));
  }
}

template <class T>
void round_typed(const DenseView& source, const GridMap& map, const GridRows& out) {
  constexpr float rounder = 0x1.8p23F;  // Adding it leaves the nearest integer in the low bits.
  const auto* origin = static_cast<const T*>(map.origin);
  const Index columns = source.columns;
  const Index stride = out.stride;
  const auto scale = static_cast<T>(map.scale);
  const std::int16_t* end = out.values + source.rows * stride;
  const float summing_error = 1 + static_cast<float>(columns + 16) * 0x1p-23F;
  for (Index i = 0; i < source.rows; ++i) {
    const T* row = static_cast<const T*>(source.data) + i * source.row_stride;
    std::int16_t* target = out.values + i * stride;
    Floats squares;
    Floats residuals;
    Ints exact_squares;
    const auto round_row = [&](float shrink) __attribute__((always_inline)) {
      squares = residuals = Floats{};
      exact_squares = Ints{};
      for (Index j = 0; j < stride; j += width) {
        prefetch_ahead<2048>(row + j);
        const Floats value =
            shrink > 0 ? on_grid(row, origin, scale, j, columns) * shrink : Floats{};
        const Floats shifted = value + rounder;
        const Floats residual = value - (shifted - rounder);
        const Ints words = Ints(shifted) & 0xffff;
        squares = multiply_add(value, value, squares);
        residuals = multiply_add(residual, residual, residuals);
        exact_squares = Ints(Vector<std::uint32_t>(exact_squares) +
                             Vector<std::uint32_t>(pair_products(words, words)));
        const auto shorts = convert<std::int16_t>(words);
        // What spills into the next rows is overwritten in their turn.
        if (target + j + width <= end)
          store(target + j, shorts);
        else
          __builtin_memcpy(target + j, &shorts, (stride - j) * 2);
      }
    };
    round_row(1);
    float excess = 0;
    if (const float square = lane_sum(squares); !(square <= map.radius * map.radius)) {
      const float norm = __builtin_sqrtf(square);
      const bool finite = norm < __builtin_inff();
      round_row(finite ? map.radius / norm : 0);
      excess = finite ? norm * summing_error - map.radius : __builtin_inff();
    }
    out.half_norms[i] = lane_sum(exact_squares) / 2;
    // The constant covers float32 rounding, here and in the bounds that are made from this.
    out.errors[i] = __builtin_sqrtf(lane_sum(residuals)) * summing_error + excess + 0.05F;
  }
}

void round_rows(const DenseView& source, const GridMap& map, const GridRows& out) {
  (source.dtype == DType::float32 ? round_typed<float> : round_typed<double>)(source, map, out);
}

template <int Panels, bool Fused>
void half_square_tiles(const GridRows& rows, const std::int32_t* list, Index count,
                       const GridPanels& points, Index first, std::int32_t* out) {
  const Index pairs = rows.stride / 2;
  const Index step = points.width;
  const std::int32_t* panels = points.pairs + first * pairs;
  for (Index i = 0; i < count; i += tile_rows) {
    const std::int16_t* sources[tile_rows];
    std::int32_t half_norms[tile_rows];
    Ints dots[tile_rows][Panels] = {};
    HASTEN_UNROLL for (int r = 0; r < tile_rows; ++r) {
      const Index row = list[lesser(i + r, count - 1)];
      sources[r] = rows.values + row * rows.stride;
      half_norms[r] = rows.half_norms[row];
    }
    for (Index k = 0; k < pairs; ++k) {
      Ints vectors[Panels];
      __builtin_prefetch(panels + (Panels * k + 4 * pairs) * width);
      if constexpr (Panels == 2 && width == 16)
        __builtin_prefetch(panels + (2 * k + 1 + 4 * pairs) * width);
      HASTEN_UNROLL for (int p = 0; p < Panels; ++p) vectors[p] =
          load(panels + (p * pairs + k) * width);
      HASTEN_UNROLL for (int r = 0; r < tile_rows; ++r) {
        const Ints pair = splat(pair_at(sources[r], k));
        HASTEN_UNROLL for (int p = 0; p < Panels; ++p) dots[r][p] =
            add_pair_products<Fused>(dots[r][p], pair, vectors[p]);
      }
    }
    HASTEN_UNROLL for (Index p = 0; p < Panels; ++p) {
      const Ints point_norms = load(points.half_norms + first + p * width);
      HASTEN_UNROLL for (int r = 0; r < tile_rows; ++r) {
        store(out + (i + r) * step + first + p * width, point_norms + half_norms[r] - dots[r][p]);
      }
    }
  }
}

void half_squares(const GridRows& rows, const std::int32_t* list, Index count,
                  const GridPanels& points, std::int32_t* out) {
  with_fusion([&]<bool Fused>() {
    for (Index first = 0; first < points.width; first += Index{2} * width) {
      (first + width < points.width
           ? half_square_tiles<2, Fused>
           : half_square_tiles<1, Fused>)(rows, list, count, points, first, out);
    }
  });
}

std::int32_t dot(const std::int16_t* a, const std::int16_t* b, Index stride) {
  Ints total{};
#pragma GCC unroll 4
  for (Index j = 0; j < stride; j += lanes<std::int16_t>)
    total += pair_products(Ints(load(a + j)), Ints(load(b + j)));
  return lane_sum(total);
}

void nearest_two(const std::int32_t* half_squares, Index size, Index rows, NearestTwo* out) {
  for (Index i = 0; i < rows; ++i, half_squares += size) {
    Ints best = load(half_squares);
    Ints second = splat(largest_int);
    Ints place{};
    Ints first{};
    for (Index j = width; j < size; j += width) {
      const Ints value = load(half_squares + j);
      first += width;
      place = greater(place, first & (value < best));
      second = lesser(second, greater(best, value));
      best = lesser(best, value);
    }
    const Ints least = lane_minimum(best);
    const std::uint32_t winners = lane_bits(best == least);
    const int lane = __builtin_ctz(winners);
    const bool tied = (winners & (winners - 1)) != 0;
    out[i] = {place[lane] + lane, least[0],
              tied ? least[0] : lane_minimum(best == least ? second : best)[0]};
  }
}

/// For up to two vectors' worth of rows. It keeps x·c - |c|²/2, of which more is nearer.
template <bool Fused>
void nearest_two_in_lanes(const GridRows& rows, const std::int32_t* list, Index count,
                          const GridRows& points, Index point_count, NearestTwo* out) {
  const Index stride = rows.stride;
  alignas(64) std::int32_t pairs[short_stride / 2][2 * width];
  for (Index i = 0; i < Index{2} * width; ++i) {
    const std::int16_t* row = rows.values + list[lesser(i, count - 1)] * stride;
    for (Index k = 0; k < stride / 2; ++k) pairs[k][i] = pair_at(row, k);
  }
  constexpr std::int32_t unreachable = -1'700'000'000;
  Ints best[2] = {splat(unreachable), splat(unreachable)};
  Ints second[2] = {best[0], best[0]};
  Ints label[2] = {};
  const auto take = [&]<int Points>(Index first) __attribute__((always_inline)) {
    const std::int16_t* values = points.values + first * stride;
    Ints scores[Points][2];
    HASTEN_UNROLL for (int p = 0; p < Points; ++p) scores[p][0] = scores[p][1] =
        splat(-points.half_norms[first + p]);
    for (Index k = 0; k < stride / 2; ++k) {
      const Ints own[2] = {load(pairs[k]), load(pairs[k] + width)};
      HASTEN_UNROLL for (Index p = 0; p < Points; ++p) {
        const Ints pair = splat(pair_at(values + p * stride, k));
        HASTEN_UNROLL for (int h = 0; h < 2; ++h) scores[p][h] =
            add_pair_products<Fused>(scores[p][h], pair, own[h]);
      }
    }
    HASTEN_UNROLL for (int p = 0; p < Points; ++p) {
      const Ints number = splat(static_cast<std::int32_t>(first + p));
      HASTEN_UNROLL for (int h = 0; h < 2; ++h) {
        label[h] = scores[p][h] > best[h] ? number : label[h];
        second[h] = greater(second[h], lesser(best[h], scores[p][h]));
        best[h] = greater(best[h], scores[p][h]);
      }
    }
  };
  Index first = 0;
  for (; first + tile_rows <= point_count; first += tile_rows)
    take.template operator()<tile_rows>(first);
  for (; first < point_count; ++first) take.template operator()<1>(first);
  std::int32_t found[3][2 * width];
  for (Index h = 0; h < 2; ++h) {
    store(found[0] + h * width, label[h]);
    store(found[1] + h * width, best[h]);
    store(found[2] + h * width, second[h]);
  }
  for (Index i = 0; i < count; ++i) {
    const std::int32_t half_norm = rows.half_norms[list[i]];
    out[i] = {found[0][i], half_norm - found[1][i], half_norm - found[2][i]};
  }
}

void nearest_two_of_short(const GridRows& rows, const std::int32_t* list, Index count,
                          const GridRows& points, Index point_count, NearestTwo* out) {
  with_fusion([&]<bool Fused>() {
    for (Index i = 0; i < count; i += Index{2} * width) {
      nearest_two_in_lanes<Fused>(rows, list + i, lesser(count - i, Index{2} * width), points,
                                  point_count, out + i);
    }
  });
}

void lower_bounds(const std::int32_t* half_squares, Index size, float error, std::uint16_t* out) {
  for (Index j = 0; j < size; j += width) {
    const Floats squares = 2 * convert<float>(greater(load(half_squares + j), Ints{}));
    const Floats bounds = greater(square_root(squares) - error, Floats{});
    store(out + j, convert<std::uint16_t>(convert<std::int32_t>(bounds)));
  }
}

std::uint16_t loosen_bounds(std::uint16_t* bounds, const std::uint16_t* drifts, Index size) {
  Bounds least = splat<std::uint16_t>(0xffff);
  for (Index j = 0; j < size; j += lanes<std::uint16_t>) {
    const Bounds drift = load(drifts + j);
    const Bounds bound = greater(load(bounds + j), drift) - drift;
    store(bounds + j, bound);
    least = lesser(least, bound);
  }
  const auto words = Vector<std::uint32_t>(least);
  return static_cast<std::uint16_t>(
      lane_minimum(lesser(Ints(words >> 16), Ints(words & 0xffff)))[0]);
}

Index list_within(const std::uint16_t* bounds, Index size, std::uint16_t limit, std::int32_t* out) {
  Index count = 0;
  for (Index first = 0; first < size; first += 64) {
    std::uint64_t bits = 0;
    for (Index j = 0; j < lesser<Index>(64, size - first); j += width) {
      const Ints values = load_widened(bounds + first + j);
      bits |= std::uint64_t{lane_bits(values <= static_cast<std::int32_t>(limit))} << j;
    }
    if (size - first < 64) bits &= (std::uint64_t{1} << (size - first)) - 1;
    for (; bits != 0; bits &= bits - 1)
      out[count++] = static_cast<std::int32_t>(first + __builtin_ctzll(bits));
  }
  return count;
}

void score_seeds(const SeedScores& shared) {
  const SeedScores job = shared;
  for (Index first = 0; first < job.step; first += 64) {
    constexpr int vectors = 64 / width;
    Floats closest[vectors];
    Floats reach[vectors];
    Floats weights[vectors];
    for (Index v = 0; v < vectors; ++v) {
      const Index at = first + v * width;
      const auto half_squares = [&](Index from) {
        const Reals squares = load(job.closest + from);
        return squares > 0 ? lesser(greater(squares * job.to_grid, splat(1e-30)), splat(1e30))
                           : Reals{};
      };
      closest[v] = narrowed(half_squares(at), half_squares(at + width / 2));
      const Floats distance = square_root(2 * closest[v]) + load(job.errors + at) + job.rounding;
      reach[v] = closest[v] > 0 ? distance * distance * 0.500001F + 1 : splat(-2.0F);
      weights[v] = job.weights != nullptr ? load(job.weights + at) : splat(1.0F);
    }
    for (Index c = 0; c < job.candidates; ++c) {
      Floats gains{};
      Floats margins{};
      std::uint64_t marks = 0;
      HASTEN_UNROLL for (Index v = 0; v < vectors; ++v) {
        const Floats value = convert<float>(
            greater(load(job.half_squares + c * job.step + first + v * width), Ints{}));
        const Ints within = value <= reach[v];
        gains = multiply_add(greater(closest[v] - value, Floats{}), weights[v], gains);
        margins = multiply_add(within ? reach[v] - closest[v] : Floats{}, weights[v], margins);
        marks |= std::uint64_t{lane_bits(within)} << v * width;
      }
      job.marks[c * job.marks_step + first / 64] = marks;
      job.gains[c] += lane_sum(gains);
      job.margins[c] += lane_sum(margins);
    }
  }
}

}  // namespace

constinit const GridRoutines grid_routines{round_rows,    half_squares,         dot,
                                           nearest_two,   nearest_two_of_short, lower_bounds,
                                           loosen_bounds, list_within,          score_seeds};

}  // namespace hasten::cpu::HASTEN_ISA
