#include "backends/cpu/distances/routines.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

constexpr int width = lanes<double>;

template <Term T>
HASTEN_INLINE Reals with_lanes(Reals total, Reals a, Reals b, double p) {
  if constexpr (T != Term::powered_gap) {
    return with_pair<T>(total, a, b, Reals{});
  } else {
    Reals power = magnitude(a - b);
    if (p <= 16 && p == static_cast<int>(p)) {
      const Reals gap = power;
      for (int k = 1; k < static_cast<int>(p); ++k) power *= gap;
      return total + power;
    }
    double values[width];
    store(values, power);
#pragma GCC unroll 1
    for (double& value : values) value = real_power(value, p);
    return total + load(values);
  }
}

template <Term T>
void sum_term(double p, const RowProducts<double>& job) {
  constexpr int height = T == Term::powered_gap ? 2 : 8;
  for (Index top = 0; top < job.rows; top += height) {
    const double* rows = job.a + top * job.a_step;
    for (Index panel = 0; panel < job.panels; ++panel) {
      Reals totals[height] = {};
      for (Index k = 0; k < job.depth; ++k) {
        const Reals b = load(job.b + panel * job.panel_step + k * width);
        HASTEN_UNROLL for (int i = 0; i < height; ++i) totals[i] =
            with_lanes<T>(totals[i], splat(rows[i * job.a_step + k]), b, p);
      }
      HASTEN_UNROLL for (int i = 0; i < height; ++i)
          store(job.out + (top + i) * job.out_step + panel * width, totals[i]);
    }
  }
}

void sum_terms(Term term, double p, const RowProducts<double>& job) {
  with_term(term, [&](auto constant) { sum_term<decltype(constant)::value>(p, job); });
}

template <Dissimilarity Kind, class T>
HASTEN_INLINE void finish_as(const DistanceRun& run) {
  const PairFormula<double> formula = run.formula;
  const auto* first = static_cast<const T*>(run.first);
  const double* second = run.second;
  const double* sizes = run.column_sizes;
  const double own = run.row_size;
  double* out = run.out;
  HASTEN_INDEPENDENT
  for (Index j = 0, size = run.size; j < size; ++j)
    out[j] = distance_from<double>(Kind, formula, first[j], second[j], own, sizes[j]);
}

void finish(const DistanceRun& run) {
  constexpr int kinds = static_cast<int>(Dissimilarity::yule) + 1;
  with_constant<kinds>(static_cast<int>(run.formula.kind) + 1, [&]<int Place>() {
    constexpr auto kind = static_cast<Dissimilarity>(Place - 1);
    if constexpr (kind == Dissimilarity::cosine || kind >= Dissimilarity::dice) {
      if (run.first_type == DType::float32) return finish_as<kind, float>(run);
    }
    finish_as<kind, double>(run);
  });
}

}  // namespace

constinit const PairwiseRoutines pairwise_routines{sum_terms, finish};

}  // namespace hasten::cpu::HASTEN_ISA
