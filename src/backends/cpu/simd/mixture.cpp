#include "backends/cpu/mixture/routines.hpp"
#include "backends/cpu/simd/vector.hpp"
#include "kernels/linear/log_loss.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

constexpr Index width = lanes<double>;
constexpr Index strip_rows = strip_vectors * width;

template <class T>
void strips_from(const DenseView X, double* out) {
  const Index down = X.row_stride;
  const Index across = X.column_stride;
  for (Index first = 0; first < X.rows; first += strip_rows, out += X.columns * strip_rows) {
    for (Index lane = 0; lane < strip_rows; lane += width) {
      const Index count = greater<Index>(X.rows - first - lane, 0);
      const T* from = static_cast<const T*>(X.data) + (count > 0 ? first + lane : 0) * down;
      for (Index j = 0; j < X.columns; ++j)
        store(out + j * strip_rows + lane, read<double>(from + j * across, down, count));
    }
  }
}

void to_strips(const DenseView& X, double* out) {
  X.dtype == DType::float32 ? strips_from<float>(X, out) : strips_from<double>(X, out);
}

/// Calls consume(column, vector's number, values) for all of one strip, once it is mapped.
template <class Consume>
HASTEN_INLINE void map_strip(const double* strip, Index columns, const StripMap& job,
                             const Consume& consume) {
  for (Index j = 0; j < columns; ++j) {
    const Reals mean = splat(job.mean[j]);
    HASTEN_UNROLL for (Index lane = 0; lane < strip_rows; lane += width)
        store(job.scratch + j * strip_rows + lane, load(strip + j * strip_rows + lane) - mean);
  }
  const double* band = job.factor;
  for (Index first = 0; first < columns; first += factor_band, band += job.band_step) {
    with_constant<factor_band>(columns - first, [&]<int Count>() __attribute__((always_inline)) {
      Reals totals[Count][strip_vectors] = {};
      const double* gaps = job.scratch;
      const double* end = gaps + (job.is_upper ? first + Count : columns) * strip_rows;
      for (const double* factor = band; gaps != end; gaps += strip_rows, factor += job.row_step) {
        Reals values[strip_vectors];
        HASTEN_UNROLL for (Index v = 0; v < strip_vectors; ++v) values[v] = load(gaps + v * width);
        HASTEN_UNROLL for (int c = 0; c < Count; ++c) {
          const Reals entry = splat(factor[c]);
          HASTEN_UNROLL for (Index v = 0; v < strip_vectors; ++v)
              accumulate(totals[c][v], entry, values[v]);
        }
      }
      HASTEN_UNROLL for (int c = 0; c < Count; ++c) {
        HASTEN_UNROLL for (Index v = 0; v < strip_vectors; ++v) consume(first + c, v, totals[c][v]);
      }
    });
  }
}

void map(const Strips& strips, const StripMap& shared, double* out) {
  const StripMap job = shared;
  const Index size = strips.columns * strip_rows;
  for (Index s = 0; s < strips.count; ++s, out += size) {
    map_strip(strips.values + s * size, strips.columns, job,
              [&](Index j, Index v, Reals value) __attribute__((always_inline)) {
                store(out + j * strip_rows + v * width, value);
              });
  }
}

void mapped_squares(const Strips& strips, const StripMap& shared, double* out) {
  const StripMap job = shared;
  const Index size = strips.columns * strip_rows;
  for (Index s = 0; s < strips.count; ++s, out += strip_rows) {
    // The sums stay in memory, since the products need every register.
    HASTEN_UNROLL for (Index v = 0; v < strip_vectors; ++v) store(out + v * width, Reals{});
    map_strip(strips.values + s * size, strips.columns, job,
              [&](Index, Index v, Reals value) __attribute__((always_inline)) {
                store(out + v * width, multiply_add(value, value, load(out + v * width)));
              });
  }
}

template <bool Scales, int Count>
void axis_squares_of(const Strips strips, const double* means, const double* factors, double* out,
                     Index step) {
  const Index columns = strips.columns;
  const double* column = strips.values;
  for (Index s = 0; s < strips.count; ++s, out += strip_rows) {
    Reals totals[Count][strip_vectors] = {};
    for (Index j = 0; j < columns; ++j, column += strip_rows) {
      HASTEN_UNROLL for (Index c = 0; c < Count; ++c) {
        HASTEN_UNROLL for (Index v = 0; v < strip_vectors; ++v) {
          Reals gap = load(column + v * width) - means[c * columns + j];
          if constexpr (Scales) gap *= factors[c * columns + j];
          accumulate(totals[c][v], gap, gap);
        }
      }
    }
    HASTEN_UNROLL for (Index c = 0; c < Count; ++c) {
      HASTEN_UNROLL for (Index v = 0; v < strip_vectors; ++v)
          store(out + c * step + v * width, totals[c][v]);
    }
  }
}

void axis_squares(const Strips& strips, const double* means, const double* factors,
                  const ComponentRuns& out) {
  constexpr int together = 3;
  for (Index k = 0; k < out.components; k += together) {
    const Index first = k * strips.columns;
    double* run = out.values + k * out.step;
    with_constant<together>(out.components - k, [&]<int Count>() {
      if (factors != nullptr)
        axis_squares_of<true, Count>(strips, means + first, factors + first, run, out.step);
      else
        axis_squares_of<false, Count>(strips, means + first, nullptr, run, out.step);
    });
  }
}

void score(const ComponentRuns& shared, const double* offsets, const double* slopes,
           double* highest, double* labels) {
  const ComponentRuns runs = shared;
  for (Index first = 0; first < runs.rows; first += strip_rows) {
    Reals best[strip_vectors];
    Reals label[strip_vectors] = {};
    HASTEN_UNROLL for (Reals& value : best) value = splat(-__builtin_inf());
    for (Index k = 0; k < runs.components; ++k) {
      double* run = runs.values + k * runs.step + first;
      const Reals offset = splat(offsets[k]);
      const Reals slope = splat(slopes[k]);
      HASTEN_UNROLL for (Index v = 0; v < strip_vectors; ++v) {
        const Reals value = multiply_add(load(run + v * width), slope, offset);
        store(run + v * width, value);
        label[v] = value > best[v] ? splat(static_cast<double>(k)) : label[v];
        best[v] = greater(value, best[v]);
      }
    }
    HASTEN_UNROLL for (Index v = 0; v < strip_vectors; ++v) {
      store(highest + first + v * width, best[v]);
      store(labels + first + v * width, label[v]);
    }
  }
}

// The compiler vectorises these loops over the rows.
void normalize(const ComponentRuns& shared, double least, double* highest, double* totals) {
  const ComponentRuns runs = shared;
  for (Index i = 0; i < runs.rows; ++i) totals[i] = 0;
  for (Index k = 0; k < runs.components; ++k) {
    double* run = runs.values + k * runs.step;
    // Clamping first keeps the discarded powers from being slow denormals.
    HASTEN_INDEPENDENT for (Index i = 0; i < runs.rows; ++i) totals[i] += run[i] =
        decay(at_least(run[i] - highest[i], least - 1), least);
  }
  HASTEN_INDEPENDENT for (Index i = 0; i < runs.rows; ++i) {
    highest[i] += logarithm(totals[i]);
    totals[i] = 1 / totals[i];
  }
  for (Index k = 0; k < runs.components; ++k) {
    double* run = runs.values + k * runs.step;
    HASTEN_INDEPENDENT for (Index i = 0; i < runs.rows; ++i) run[i] *= totals[i];
  }
}

enum class Second : std::uint8_t { nothing, squares, panels };

template <Second Kind, int Vectors>
void add_band(const ComponentRows job, Index listed, Index first) {
  Reals origins[Vectors];
  Reals gaps[Vectors] = {};
  [[maybe_unused]] Reals squares[Vectors] = {};
  HASTEN_UNROLL for (Index v = 0; v < Vectors; ++v) origins[v] =
      load(job.origin + first + v * width);
  for (Index i = 0; i < listed; ++i) {
    const double* row = job.rows + job.list[i] * job.step + first;
    const Reals share = splat(job.shares[job.list[i]]);
    HASTEN_UNROLL for (Index v = 0; v < Vectors; ++v) {
      const Reals gap = load(row + v * width) - origins[v];
      const Reals weighted = gap * share;
      gaps[v] += weighted;
      if constexpr (Kind == Second::squares) squares[v] = multiply_add(weighted, gap, squares[v]);
      if constexpr (Kind == Second::panels) {
        const Index at = (first / width + v) * job.panel_step + i * width;
        store(job.plain + at, gap);
        store(job.weighted + at, weighted);
      }
    }
  }
  HASTEN_UNROLL for (Index v = 0; v < Vectors; ++v) {
    const Index at = first + v * width;
    store(job.gaps + at, load(job.gaps + at) + gaps[v]);
    if constexpr (Kind == Second::squares)
      store(job.squares + at, load(job.squares + at) + squares[v]);
  }
}

Index add_component(const ComponentRows& shared) {
  const ComponentRows job = shared;
  Reals total{};
  Index listed = 0;
  for (Index first = 0; first < job.count; first += width) {
    const Reals shares = read<double>(job.shares + first, 1, job.count - first);
    total += shares;
    const std::uint32_t above = ~bits_at_most(shares, splat(job.floor));
    HASTEN_UNROLL for (Index lane = 0; lane < width; ++lane) {
      job.list[listed] = static_cast<std::int32_t>(first + lane);
      listed += above >> lane & 1;
    }
  }
  *job.share_sum += lane_sum(total);
  constexpr int most_vectors = 4;
  for (Index first = 0; listed > 0 && first < job.step; first += most_vectors * width) {
    with_constant<most_vectors>((job.step - first) / width, [&]<int Vectors>() {
      (job.plain != nullptr     ? add_band<Second::panels, Vectors>
       : job.squares != nullptr ? add_band<Second::squares, Vectors>
                                : add_band<Second::nothing, Vectors>)(job, listed, first);
    });
  }
  return listed;
}

}  // namespace

constinit const MixtureRoutines mixture_routines{to_strips, map,       mapped_squares, axis_squares,
                                                 score,     normalize, add_component};

}  // namespace hasten::cpu::HASTEN_ISA
