// Distances between rows of 16-bit integers, and bounds made from them; see ../grid.hpp.
#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

constexpr int width = lanes<std::int32_t>;
constexpr int tile_rows = vector_registers == 32 ? 8 : 4;
constexpr std::int32_t largest_int = 0x7fffffff;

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
    const auto low = convert<float>(part(j));
    const auto high = convert<float>(part(j + width / 2));
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return Floats{low[I]..., high[I]...};
    }(std::make_integer_sequence<int, width / 2>{});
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
        __builtin_prefetch(row + j + 2048 / sizeof(T));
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

template <int Panels>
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
      // Short rows that come in order would outrun the hardware's prefetcher.
      if constexpr (Panels == 1) __builtin_prefetch(sources[r] + 1024);
    }
    for (Index k = 0; k < pairs; ++k) {
      Ints vectors[Panels];
      HASTEN_UNROLL for (int p = 0; p < Panels; ++p) vectors[p] =
          load(panels + (p * pairs + k) * width);
      HASTEN_UNROLL for (int r = 0; r < tile_rows; ++r) {
        std::int32_t pair = 0;
        __builtin_memcpy(&pair, sources[r] + 2 * k, sizeof pair);
        HASTEN_UNROLL for (int p = 0; p < Panels; ++p) dots[r][p] +=
            pair_products(splat(pair), vectors[p]);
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
  for (Index first = 0; first < points.width; first += Index{2} * width) {
    (first + width < points.width ? half_square_tiles<2>
                                  : half_square_tiles<1>)(rows, list, count, points, first, out);
  }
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

template <class Test>
HASTEN_INLINE Index list_where(const std::uint16_t* words, Index size, const Test& test, std::int32_t* out) {
  Index count = 0;
  for (Index first = 0; first < size; first += 64) {
    std::uint64_t bits = 0;
    for (Index j = 0; j < lesser<Index>(64, size - first); j += width) {
      const Ints values = load_widened(words + first + j);
      bits |= std::uint64_t{lane_bits(test(values))} << j;
    }
    if (size - first < 64) bits &= (std::uint64_t{1} << (size - first)) - 1;
    for (; bits != 0; bits &= bits - 1)
      out[count++] = static_cast<std::int32_t>(first + __builtin_ctzll(bits));
  }
  return count;
}

Index list_within(const std::uint16_t* bounds, Index size, std::uint16_t limit, std::int32_t* out) {
  return list_where(bounds, size, [=](Ints values) { return values <= static_cast<std::int32_t>(limit); }, out);
}

Index list_marked(const std::uint16_t* masks, Index size, int bit, std::int32_t* out) {
  return list_where(masks, size, [=](Ints values) { return (values & 1 << bit) > 0; }, out);
}

void score_seeds(const SeedScores& shared) {
  const SeedScores job = shared;
  for (Index j = 0; j < job.width; j += width) {
    Floats gains{};
    Floats margins{};
    for (Index i = 0; i < job.rows; ++i) {
      const Floats value = convert<float>(load(job.half_squares + i * job.width + j));
      const Floats closest = splat(job.closest[i]);
      const Floats reach = splat(job.reach[i]);
      const Ints within = value <= reach;
      Floats gain = greater(closest - value, Floats{});
      Floats margin = within ? reach - closest : Floats{};
      if (job.weights != nullptr) {
        gain *= static_cast<float>(job.weights[i]);
        margin *= static_cast<float>(job.weights[i]);
      }
      gains += gain;
      margins += margin;
      job.masks[i] =
          static_cast<std::uint16_t>((j > 0 ? job.masks[i] : 0) | lane_bits(within) << j % 16);
    }
    for (int k = 0; k < width; ++k) {
      job.gains[j + k] += gains[k];
      job.margins[j + k] += margins[k];
    }
  }
}

}  // namespace

constinit const GridRoutines grid_routines{round_rows,   half_squares,  dot,         nearest_two,
                                           lower_bounds, loosen_bounds, list_within, score_seeds, list_marked};

}  // namespace hasten::cpu::HASTEN_ISA
