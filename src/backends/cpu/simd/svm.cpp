#include "backends/cpu/simd/vector.hpp"
#include "backends/cpu/svm/routines.hpp"
#include "kernels/svm/functions.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

constexpr int width = lanes<double>;
constexpr double infinity = __builtin_inf();

constexpr int radial_vectors = lesser(4, 16 / width);

/// `radial_value` with fused steps, which are half as many. Each waits for the last, so several
/// vectors take them side by side.
template <class Out>
HASTEN_INLINE void take_radial_values(double gamma, Reals (&values)[radial_vectors]) {
  constexpr double rounder = 0x1.8p52 + 1023;
  // (exp(r) - 1) / r, interpolated at the ten Chebyshev points within ±ln(2) / 2, and then a 1.
  constexpr double highest = 2.7620088445409746e-07;
  constexpr double coefficients[] = {2.763265575933203e-06, 2.4801521295954376e-05,
                                     0.0001984119061583585, 0.0013888888917213717,
                                     0.008333333367332009,  0.04166666666662413,
                                     0.16666666666615607,   0.5000000000000001,
                                     1.0000000000000013,    1};
  Reals rests[radial_vectors];
  Reals powers[radial_vectors];
  HASTEN_UNROLL for (int k = 0; k < radial_vectors; ++k) {
    const Reals x = greater(splat(-700.0), lesser(Reals{}, -gamma * values[k]));
    const Reals shifted = multiply_add(x, splat(1.4426950408889634), splat(rounder));
    const Reals n = rounder - shifted;
    rests[k] =
        multiply_add(n, splat(0x1.a39ef35793c76p-33), multiply_add(n, splat(0x1.62e42feep-1), x));
    powers[k] = Reals(Vector<std::uint64_t>(shifted) << 52);
    if constexpr (sizeof(Out) == 8) powers[k] = x == -700 ? Reals{} : powers[k];
    values[k] = splat(highest);
  }
  HASTEN_UNROLL for (const double coefficient : coefficients) {
    HASTEN_UNROLL for (int k = 0; k < radial_vectors; ++k) values[k] =
        multiply_add(values[k], rests[k], splat(coefficient));
    keep_order(values);
  }
  HASTEN_UNROLL for (int k = 0; k < radial_vectors; ++k) values[k] *= powers[k];
}

template <class T, class Out>
void apply_typed(const KernelRun& run, Out* out) {
  const auto* products = static_cast<const T*>(run.products);
  const Index size = (run.size + 15) / 16 * 16;
  const auto gamma = static_cast<T>(run.function.gamma);
  const auto coef0 = static_cast<T>(run.function.coef0);
  if (run.function.kind == KernelKind::rbf) {
    const auto own = static_cast<T>(run.row_square);
    const double* squares = run.column_squares;
    if constexpr (sizeof(T) == 4) {
      HASTEN_INDEPENDENT for (Index j = 0; j < size; ++j) out[j] =
          radial_value(gamma, (own + static_cast<T>(squares[j])) - 2 * products[j]);
    } else {
      for (Index j = 0; j < size; j += Index{radial_vectors} * width) {
        Reals values[radial_vectors];
        HASTEN_UNROLL for (Index k = 0; k < radial_vectors; ++k) values[k] = multiply_add(
            splat(-2.0), load(products + j + k * width), own + load(squares + j + k * width));
        take_radial_values<Out>(gamma, values);
        HASTEN_UNROLL for (Index k = 0; k < radial_vectors; ++k)
            store(out + j + k * width, convert<Out>(values[k]));
      }
    }
  } else if (run.function.kind == KernelKind::sigmoid) {
    HASTEN_INDEPENDENT for (Index j = 0; j < size; ++j) out[j] =
        static_cast<Out>(hyperbolic_tangent(gamma * products[j] + coef0));
  } else if (run.function.kind == KernelKind::polynomial) {
    const int degree = run.function.degree;
    for (Index j = 0; j < size; j += lanes<T>)
      store(out + j, convert<Out>(integer_power(gamma * load(products + j) + coef0, degree)));
  } else {
    HASTEN_INDEPENDENT for (Index j = 0; j < size; ++j) out[j] = static_cast<Out>(products[j]);
  }
}

void apply_kernel(const KernelRun& run) {
  if (run.rounded == nullptr) return apply_typed<double>(run, static_cast<double*>(run.products));
  run.arithmetic == DType::float32 ? apply_typed<float>(run, run.rounded)
                                   : apply_typed<double>(run, run.rounded);
}

template <class T>
void add_typed(const void* const* rows, const double* factors, Index count, Index size,
               double* sums) {
  constexpr int most_rows = 8;
  for (Index first = 0; first < count; first += most_rows) {
    with_constant<most_rows>(count - first, [&]<int Rows>() {
      const T* sources[Rows];
      Reals scales[Rows];
      HASTEN_UNROLL for (int r = 0; r < Rows; ++r) {
        sources[r] = static_cast<const T*>(rows[first + r]);
        scales[r] = splat(factors[first + r]);
      }
      for (Index j = 0; j < size; j += width) {
        Reals sum = load(sums + j);
        HASTEN_UNROLL for (int r = 0; r < Rows; ++r) sum =
            multiply_add(read<double>(sources[r] + j), scales[r], sum);
        store(sums + j, sum);
      }
    });
  }
}

void add_rows(const void* const* rows, DType dtype, const double* factors, Index count, Index size,
              double* sums) {
  (dtype == DType::float32 ? add_typed<float> : add_typed<double>)(rows, factors, count, size,
                                                                   sums);
}

struct Choice {
  double score = -infinity;
  Index variable = -1;
};

/// The highest score(first variable of a vector), and the last among equals, as libsvm has it.
template <class Score>
HASTEN_INLINE Choice highest(Index first, Index end, const Score& score) {
  using Numbers = Vector<std::int64_t>;
  Reals best[2] = {splat(-infinity), splat(-infinity)};
  Numbers chosen[2] = {};
  for (Index j = first; j < end; j += Index{2} * width) {
    HASTEN_UNROLL for (Index k = 0; k < 2; ++k) {
      const Reals value = score(j + k * width);
      chosen[k] = value >= best[k] ? splat<std::int64_t>(j + k * width) : chosen[k];
      best[k] = greater(value, best[k]);
    }
  }
  const auto most = [](auto a, auto b) { return greater(a, b); };
  const Reals top = across_lanes(greater(best[0], best[1]), most);
  if (top[0] == -infinity) return {};
  Numbers lane{};
  HASTEN_UNROLL for (int k = 0; k < width; ++k) lane[k] = k;
  const Numbers none = splat<std::int64_t>(-1);
  const Numbers last =
      greater(best[0] == top ? chosen[0] + lane : none, best[1] == top ? chosen[1] + lane : none);
  return {top[0], across_lanes(last, most)[0]};
}

/// Sequential minimal optimisation, with the second-order choice of Fan, Chen and Lin (2005).
class Stepper {
 public:
  explicit Stepper(const PairSteps& job)
      : job_(job),
        padded_((job.size + 15) / 16 * 16),
        group_count_(job.first_group < job.size ? 2 : 1) {
    for (Index k = 0; k < 2 * padded_ * group_count_; ++k) job.scratch[k] = infinity;
    groups_[0] = {0, (job.first_group + 15) / 16 * 16, job.scratch, job.scratch + padded_};
    groups_[1] = {job.first_group / 16 * 16, padded_, job.scratch + 2 * padded_,
                  job.scratch + 3 * padded_};
    for (Index v = 0; v < job.size; ++v) note_bounds(v);
  }

  /// Returns false if there is nothing left to gain.
  bool step() {
    Pair pair = propose(groups_[0]);
    if (group_count_ == 2) {
      const Pair other = propose(groups_[1]);
      const double gap = greater(pair.gap, other.gap);
      if (other.falling.score >= pair.falling.score) pair = other;
      pair.gap = gap;
    }
    return pair.gap >= job_.tolerance && pair.falling.variable >= 0 && move(pair);
  }

 private:
  struct Group {
    Index first;
    Index end;
    /// Zero for a member that can rise or fall, and else infinity.
    double* rise_bars;
    double* fall_bars;
  };
  struct Pair {
    Choice rising;
    Choice falling;
    const float* row = nullptr;  ///< The rising one's.
    double gap = -infinity;
  };
  static constexpr double least_curvature = 1e-12;

  void note_bounds(Index v) {
    const Group& group = groups_[v < job_.first_group ? 0 : 1];
    group.rise_bars[v] = job_.values[v] < job_.highs[v] ? 0 : infinity;
    group.fall_bars[v] = job_.values[v] > job_.lows[v] ? 0 : infinity;
  }

  [[nodiscard]] Pair propose(const Group group) const {
    const double* pulls = job_.pulls;
    const double* diagonal = job_.diagonal;
    Pair pair;
    pair.rising = highest(group.first, group.end,
                          [=](Index j) { return load(pulls + j) - load(group.rise_bars + j); });
    if (pair.rising.variable < 0) return pair;
    const float* row = pair.row = job_.row(job_.owner, pair.rising.variable);
    const double top = pair.rising.score;
    const double own = diagonal[pair.rising.variable];
    Reals widest = splat(-infinity);
    pair.falling = highest(group.first, group.end, [=, &widest](Index j) {
      const Reals gap = top - (load(pulls + j) + load(group.fall_bars + j));
      const Reals curvature = own + load(diagonal + j) - 2 * read<double>(row + j);
      const Reals gain = gap * gap / (curvature > 0 ? curvature : splat(least_curvature));
      widest = greater(gap, widest);
      return gap > 0 ? gain : splat(-infinity);
    });
    pair.gap = across_lanes(widest, [](Reals a, Reals b) { return greater(a, b); })[0];
    return pair;
  }

  bool move(const Pair& pair) {
    const Index i = pair.rising.variable;
    const Index j = pair.falling.variable;
    double* values = job_.values;
    double* pulls = job_.pulls;
    const double curvature = job_.diagonal[i] + job_.diagonal[j] - 2 * double{pair.row[j]};
    const double length = (pulls[i] - pulls[j]) / (curvature > 0 ? curvature : least_curvature);
    double raised = values[i] + length;
    double lowered = values[j] - length;
    // Rounded as libsvm does it: where no variable is free, the intercept hangs on the last bit.
    const double sum = values[i] + values[j];
    const bool top_comes_first = sum > job_.highs[i] + job_.lows[j];
    if (top_comes_first ? raised > job_.highs[i] : lowered < job_.lows[j]) {
      raised = top_comes_first ? job_.highs[i] : sum - job_.lows[j];
      lowered = top_comes_first ? sum - job_.highs[i] : job_.lows[j];
    }
    const double rise = raised - values[i];
    const double fall = lowered - values[j];
    if (rise == 0 && fall == 0) return false;
    values[i] = raised;
    values[j] = lowered;
    note_bounds(i);
    note_bounds(j);
    const float* first = pair.row;
    const float* second = job_.row(job_.owner, j);
    for (Index k = 0, end = padded_; k < end; k += width) {
      store(pulls + k,
            load(pulls + k) - (read<double>(first + k) * rise + read<double>(second + k) * fall));
    }
    return true;
  }

  const PairSteps& job_;
  Index padded_;
  int group_count_;
  Group groups_[2]{};
};

Index take_steps(const PairSteps& job) {
  Stepper stepper(job);
  Index steps = 0;
  while (steps < job.max_steps && stepper.step()) ++steps;
  return steps;
}

}  // namespace

constinit const SvmRoutines svm_routines{apply_kernel, add_rows, take_steps};

}  // namespace hasten::cpu::HASTEN_ISA
