// Per-column statistics and scalings, in float64 lanes whatever the data's type.
#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

constexpr int width = lanes<double>;
constexpr Index prefetch_bytes = 4096;

template <class T, bool Contiguous, bool Weighted>
void add_moments_of(const DenseView& X, const double* weights, const MomentSums& sums) {
  const Index row_stride = X.row_stride;
  const Index stride = Contiguous ? 1 : X.column_stride;
  const Index group = Contiguous ? 16 : 1024;
  const Index ahead =
      Contiguous ? greater<Index>(group * row_stride, prefetch_bytes / sizeof(T)) : 0;
  for (Index first = 0; first < X.rows; first += group) {
    const Index count = lesser(group, X.rows - first);
    for (Index j = 0; j < X.columns; j += width) {
      const T* from = static_cast<const T*>(X.data) + first * row_stride + j * stride;
      const Reals origin = load(sums.origin + j);
      Reals minimum = load(sums.minimum + j);
      Reals maximum = load(sums.maximum + j);
      Reals weight{};
      Reals deviations{};
      Reals squares{};
      auto complete = origin == origin;  // NOLINT(misc-redundant-expression): all true
      const auto add_rows = [&](Index used) __attribute__((always_inline)) {
        for (Index i = 0; i < count; ++i, from += row_stride) {
          if constexpr (Contiguous) __builtin_prefetch(from + ahead);
          const Reals value = read<double>(from, stride, used);
          const auto present = value == value;  // NOLINT(misc-redundant-expression): false of NaN
          const Reals row_weight = splat(Weighted ? weights[first + i] : 1.0);
          const Reals deviation = present ? value - origin : Reals{};
          const Reals weighted = Weighted ? deviation * row_weight : deviation;
          complete &= present;
          weight += present ? row_weight : Reals{};
          deviations += weighted;
          squares = multiply_add(weighted, deviation, squares);
          minimum = lesser(value, minimum);
          maximum = greater(value, maximum);
        }
      };
      // As a rule there are no gaps, and the masks are not needed.
      bool done = false;
      if (!Weighted && j + width <= X.columns &&
          lane_bits(Ints(load(sums.missing + j) != 0)) == 0) {
        for (Index i = 0; i < count; ++i) {
          if constexpr (Contiguous) __builtin_prefetch(from + i * row_stride + ahead);
          const Reals value = read<double>(from + i * row_stride, stride);
          deviations += value - origin;
          squares = multiply_add(value - origin, value - origin, squares);
          minimum = lesser(value, minimum);
          maximum = greater(value, maximum);
        }
        done = lane_bits(Ints(squares >= 0)) == (1U << lanes<std::int32_t>)-1;
        if (done)
          weight = splat(static_cast<double>(count));
        else
          deviations = squares = Reals{};
      }
      if (!done) (j + width <= X.columns ? add_rows(width) : add_rows(X.columns - j));
      store(sums.weight + j, load(sums.weight + j) + weight);
      store(sums.deviations + j, load(sums.deviations + j) + deviations);
      store(sums.squares + j, load(sums.squares + j) + squares);
      store(sums.minimum + j, minimum);
      store(sums.maximum + j, maximum);
      store(sums.missing + j, complete ? load(sums.missing + j) : splat(1.0));
    }
  }
}

template <class T>
void add_moments_typed(const DenseView& X, const double* weights, const MomentSums& sums) {
  if (X.column_stride == 1) {
    (weights != nullptr ? add_moments_of<T, true, true>
                        : add_moments_of<T, true, false>)(X, weights, sums);
  } else {
    (weights != nullptr ? add_moments_of<T, false, true>
                        : add_moments_of<T, false, false>)(X, weights, sums);
  }
}

void add_moments(const DenseView& X, const double* weights, const MomentSums& sums) {
  (X.dtype == DType::float32 ? add_moments_typed<float> : add_moments_typed<double>)(X, weights,
                                                                                     sums);
}

template <class In, class Out, bool Uniform>
bool scale_typed(const ScaleRun& shared) {
  const ScaleRun run = shared;
  const auto* in = static_cast<const In*>(run.in);
  auto* out = static_cast<Out*>(run.out);
  const Reals first[] = {splat(*run.subtract), splat(*run.factor), splat(*run.add)};
  const bool clips = run.low > -__builtin_inf() || run.high < __builtin_inf();
  Reals largest{};
  const auto scaled = [&](Reals value, Index j) __attribute__((always_inline)) {
    largest = greater(magnitude(value), largest);
    value -= Uniform ? first[0] : load(run.subtract + j);
    const Reals factor = Uniform ? first[1] : load(run.factor + j);
    value =
        (run.divide ? value / factor : value * factor) + (Uniform ? first[2] : load(run.add + j));
    // In this order of operands, NaN passes through.
    if (clips) value = lesser(splat(run.high), greater(splat(run.low), value));
    return convert<Out>(value);
  };
  Index j = 0;
  if (run.in_stride == 1 && run.out_stride == 1) {
#pragma GCC unroll 2
    for (; j + width <= run.size; j += width) {
      prefetch_ahead<prefetch_bytes>(in + j);
      store(out + j, scaled(read<double>(in + j), j));
    }
  }
  for (; j < run.size; j += width) {
    const auto values =
        scaled(read<double>(in + j * run.in_stride, run.in_stride, run.size - j), j);
    for (Index k = 0; k < lesser<Index>(width, run.size - j); ++k)
      out[(j + k) * run.out_stride] = values[k];
  }
  return lane_bits(Ints(largest == __builtin_inf())) == 0;
}

template <class In, class Out>
bool scale_between(const ScaleRun& run) {
  return run.uniform ? scale_typed<In, Out, true>(run) : scale_typed<In, Out, false>(run);
}

bool scale(const ScaleRun& run) {
  if (run.in_type == DType::float64) return scale_between<double, double>(run);
  return run.out_type == DType::float32 ? scale_between<float, float>(run)
                                        : scale_between<float, double>(run);
}

}  // namespace

constinit const ColumnRoutines column_routines{add_moments, scale};

}  // namespace hasten::cpu::HASTEN_ISA
