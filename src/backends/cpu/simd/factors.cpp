#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

constexpr int width = lanes<double>;
constexpr int rows_at_once = vector_registers == 32 ? 4 : 2;

void reflect_rows(const ReflectionStep& shared, Index first) {
  const ReflectionStep job = shared;
  for (Index i = first; i < first + reflection_block; i += rows_at_once) {
    double* rows = job.matrix + i * job.size;
    Reals last[rows_at_once];
    Reals last_image[rows_at_once];
    Reals next[rows_at_once];
    Reals dots[rows_at_once] = {};
    HASTEN_UNROLL for (int r = 0; r < rows_at_once; ++r) {
      last[r] = splat(-job.last[i + r]);
      last_image[r] = splat(-job.last_image[i + r]);
      next[r] = splat(job.next[i + r]);
    }
    const auto step = [&](Index j, bool mirrored) __attribute__((always_inline)) {
      const Reals u = load(job.last + j);
      const Reals w = load(job.last_image + j);
      const Reals v = load(job.next + j);
      Reals image = load(job.image + j);
      HASTEN_UNROLL for (int r = 0; r < rows_at_once; ++r) {
        const Reals value =
            multiply_add(last[r], w, multiply_add(last_image[r], u, load(rows + r * job.size + j)));
        store(rows + r * job.size + j, value);
        dots[r] = multiply_add(value, v, dots[r]);
        image = multiply_add(value, next[r], image);
      }
      if (mirrored) store(job.image + j, image);
    };
    for (Index j = first; j < first + reflection_block; j += width) step(j, false);
    for (Index j = first + reflection_block; j < job.size; j += width) step(j, true);
    HASTEN_UNROLL for (int r = 0; r < rows_at_once; ++r) job.image[i + r] += lane_sum(dots[r]);
  }
}

/// Bisection on Sturm counts, with one eigenvalue in each lane.
template <int Vectors>
void bisect(const Bisection& job, Index first, double* out) {
  Reals low[Vectors];
  Reals high[Vectors];
  Reals smaller[Vectors] = {};  // How many eigenvalues lie below the one that is sought.
  for (int v = 0; v < Vectors; ++v) {
    low[v] = splat(-job.bound);
    high[v] = splat(job.bound);
    double counts[width];
    for (int k = 0; k < width; ++k)
      counts[k] = static_cast<double>(job.size - 1 - first - Index{v} * width - k);
    smaller[v] = load(counts);
  }
  for (int halving = 0; halving < 58; ++halving) {
    Reals middle[Vectors];
    Reals pivot[Vectors];
    Reals negatives[Vectors] = {};
    HASTEN_UNROLL for (int v = 0; v < Vectors; ++v) {
      middle[v] = (low[v] + high[v]) / 2;
      pivot[v] = splat(1.0);
    }
    for (Index i = 0; i < job.size; ++i) {
      HASTEN_UNROLL for (int v = 0; v < Vectors; ++v) {
        pivot[v] = (job.diagonal[i] - middle[v]) - job.squares_above[i] / pivot[v];
        negatives[v] += pivot[v] < 0 ? splat(1.0) : Reals{};
      }
    }
    HASTEN_UNROLL for (int v = 0; v < Vectors; ++v) {
      high[v] = negatives[v] > smaller[v] ? middle[v] : high[v];
      low[v] = negatives[v] > smaller[v] ? low[v] : middle[v];
    }
  }
  for (Index v = 0; v < Vectors; ++v) store(out + first + v * width, (low[v] + high[v]) / 2);
}

void leading_values(const Bisection& job, Index first, Index end, double* out) {
  for (; first < end; first += Index{6} * width) {
    with_constant<6>((end - first + width - 1) / width,
                     [&]<int Vectors>() { bisect<Vectors>(job, first, out); });
  }
}

}  // namespace

constinit const FactorRoutines factor_routines{reflect_rows, leading_values};

}  // namespace hasten::cpu::HASTEN_ISA
