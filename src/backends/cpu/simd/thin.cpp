// Products of a matrix with a few vectors, which read the matrix where it is.
#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

constexpr int tile_lines = vector_registers == 32 ? 4 : 2;
constexpr int tile_vectors = 5;
constexpr int most_short_values = 7;

/// Calls visit<Count>(first) for runs of the vectors that are about equally long.
template <class Visit>
HASTEN_INLINE void for_each_run(Index vectors, const Visit& visit) {
  for (Index first = 0, runs = (vectors + tile_vectors - 1) / tile_vectors; runs > 0; --runs) {
    const Index count = (vectors - first + runs - 1) / runs;
    with_constant<tile_vectors>(count,
                                [&]<int Count>() { visit.template operator()<Count>(first); });
    first += count;
  }
}

/// Each step of a tile fetches two lines.
template <class T>
Prefetcher prefetcher_for(const ThinJob& job) {
  return {job.ahead, 2 * (job.lines.rows * (job.lines.columns / lanes<T>) / tile_lines) *
                         ((job.count + tile_vectors - 1) / tile_vectors)};
}

template <class In, class T, bool Squares, int Count>
void add_dots_of(const ThinJob& job, Index line, Index first, Prefetcher& shared) {
  Prefetcher prefetcher = shared;
  const Index length = job.lines.columns;
  const Index step = job.step;
  const In* lines[tile_lines];
  HASTEN_UNROLL for (int r = 0; r < tile_lines; ++r) lines[r] =
      static_cast<const In*>(job.lines.data) +
      lesser(line + r, job.lines.rows - 1) * job.lines.row_stride;
  const T* vectors = static_cast<const T*>(job.vectors) + first * step;
  const T* factors = Squares ? static_cast<const T*>(job.factors) + first * step : nullptr;
  Vector<T> sums[Count][tile_lines];
  HASTEN_UNROLL for (auto& own : sums) { HASTEN_UNROLL for (auto& sum : own) sum = Vector<T>{}; }
  const auto add = [&](Index j, Index count) __attribute__((always_inline)) {
    Vector<T> values[tile_lines];
    HASTEN_UNROLL for (int r = 0; r < tile_lines; ++r) values[r] = read<T>(lines[r] + j, 1, count);
    HASTEN_UNROLL for (int k = 0; k < Count; ++k) {
      const Vector<T> vector = load(vectors + k * step + j);
      HASTEN_UNROLL for (int r = 0; r < tile_lines; ++r) {
        if constexpr (Squares)
          accumulate(sums[k][r], (values[r] - vector) * load(factors + k * step + j),
                     values[r] - vector);
        else
          accumulate(sums[k][r], values[r], vector);
      }
    }
  };
  Index j = 0;
  for (; j + lanes<T> <= length; j += lanes<T>) {
    prefetcher.advance();
    prefetcher.advance();
    if constexpr (Count == 1) {
      HASTEN_UNROLL for (const In* own : lines)
          __builtin_prefetch(own + tile_lines * job.lines.row_stride + j);
    }
    add(j, lanes<T>);
  }
  if (j < length) add(j, length - j);
  shared = prefetcher;
  HASTEN_UNROLL for (int k = 0; k < Count; ++k) {
    double* out = job.out + (first + k) * job.out_step + line;
    HASTEN_UNROLL for (int r = 0; r < tile_lines; ++r) {
      if (line + r < job.lines.rows) out[r] += lane_sum(sums[k][r]);
    }
  }
}

/// Lines of a few values go a line to a lane, which spares them the sums across lanes.
template <class In, class T>
void add_short_dots(const ThinJob& job) {
  const DenseView lines = job.lines;
  with_constant<most_short_values>(lines.columns, [&]<int Length>() {
    for (Index line = 0; line < lines.rows; line += lanes<double>) {
      const In* first = static_cast<const In*>(lines.data) + line * lines.row_stride;
      Reals values[Length];
      HASTEN_UNROLL for (int j = 0; j < Length; ++j) values[j] =
          read<double>(first + j, lines.row_stride, lines.rows - line);
      for (Index k = 0; k < job.count; ++k) {
        const T* vector = static_cast<const T*>(job.vectors) + k * job.step;
        double* out = job.out + k * job.out_step + line;
        Reals sum = load(out);
        HASTEN_UNROLL for (int j = 0; j < Length; ++j) sum =
            multiply_add(values[j], splat<double>(vector[j]), sum);
        store(out, sum);
      }
    }
  });
}

/// If GCC knew that these lines are not short, it would spill the sums.
template <class In, class T, bool Squares>
__attribute__((noinline)) void add_dots(const ThinJob& job) {
  Prefetcher prefetcher = prefetcher_for<T>(job);
  for_each_run(job.count, [&]<int Count>(Index first) {
    for (Index line = 0; line < job.lines.rows; line += tile_lines)
      add_dots_of<In, T, Squares, Count>(job, line, first, prefetcher);
  });
}

/// `Width` whole vectors of places, or if it is one, as many places as are left.
template <class In, class T, int Count, int Width>
void add_combinations_of(const ThinJob& job, Index place, Index first, Prefetcher& shared) {
  Prefetcher prefetcher = shared;
  const Index stride = job.lines.row_stride;
  const Index step = job.step;
  const Index count = Width == 1 ? job.lines.columns - place : lanes<T>;
  const In* line = static_cast<const In*>(job.lines.data) + place;
  const T* factors = static_cast<const T*>(job.vectors) + first * step;
  Vector<T> sums[Count][Width];
  HASTEN_UNROLL for (auto& own : sums) { HASTEN_UNROLL for (auto& sum : own) sum = Vector<T>{}; }
  for (Index left = job.lines.rows; left > 0; --left, line += stride, ++factors) {
    if constexpr (Width > 1) {
      HASTEN_UNROLL for (int k = 0; k < 2 * Width / tile_lines; ++k) prefetcher.advance();
    }
    // Lines that lie far apart are too many streams for the processor to follow by itself.
    if constexpr (Count <= 2) prefetch_ahead<256>(line);
    Vector<T> values[Width];
    HASTEN_UNROLL for (int v = 0; v < Width; ++v) values[v] =
        read<T>(line + v * lanes<T>, 1, count);
    HASTEN_UNROLL for (int k = 0; k < Count; ++k) {
      const Vector<T> factor = splat(factors[k * step]);
      HASTEN_UNROLL for (int v = 0; v < Width; ++v) accumulate(sums[k][v], factor, values[v]);
    }
  }
  shared = prefetcher;
  T values[Count][Width * lanes<T>];
  HASTEN_UNROLL for (int k = 0; k < Count; ++k) {
    HASTEN_UNROLL for (int v = 0; v < Width; ++v) store(&values[k][v * lanes<T>], sums[k][v]);
  }
  // If GCC saw that halves of the sums are read, it would keep them in memory all along.
  asm("" : "+m"(values));
  for (int k = 0; k < Count; ++k) {
    double* out = job.out + (first + k) * job.out_step + place;
    HASTEN_UNROLL for (int j = 0; j < Width * lanes<T>; j += lanes<double>)
        store(out + j, load(out + j) + read<double>(&values[k][j]));
  }
}

template <class In, class T>
void add_combinations(const ThinJob& job) {
  Prefetcher prefetcher = prefetcher_for<T>(job);
  constexpr Index wide = Index{tile_lines} * lanes<T>;
  Index place = 0;
  // One vector needs a wider tile to hide the latency of its sums, and to use whole cache lines.
  for (; job.count == 1 && place + 4 * lanes<T> <= job.lines.columns; place += 4 * lanes<T>)
    add_combinations_of<In, T, 1, 4>(job, place, 0, prefetcher);
  for (; place + wide <= job.lines.columns; place += wide) {
    for_each_run(job.count, [&]<int Count>(Index first) {
      add_combinations_of<In, T, Count, tile_lines>(job, place, first, prefetcher);
    });
  }
  for (; place < job.lines.columns; place += lanes<T>) {
    for_each_run(job.count, [&]<int Count>(Index first) {
      add_combinations_of<In, T, Count, 1>(job, place, first, prefetcher);
    });
  }
}

void dots(const ThinJob& job) {
  if (job.factors == nullptr && job.lines.columns <= most_short_values) {
    if (job.arithmetic == DType::float32) return add_short_dots<float, float>(job);
    return job.lines.dtype == DType::float32 ? add_short_dots<float, double>(job)
                                             : add_short_dots<double, double>(job);
  }
  if (job.arithmetic == DType::float32) return add_dots<float, float, false>(job);
  if (job.lines.dtype == DType::float32)
    return job.factors != nullptr ? add_dots<float, double, true>(job)
                                  : add_dots<float, double, false>(job);
  job.factors != nullptr ? add_dots<double, double, true>(job)
                         : add_dots<double, double, false>(job);
}

void combinations(const ThinJob& job) {
  if (job.arithmetic == DType::float32) return add_combinations<float, float>(job);
  job.lines.dtype == DType::float32 ? add_combinations<float, double>(job)
                                    : add_combinations<double, double>(job);
}

}  // namespace

constinit const ThinRoutines thin_routines{dots, combinations};

}  // namespace hasten::cpu::HASTEN_ISA
