#include "algorithms/linear/dual_descent.hpp"

#include "algorithms/libsvm_shuffle.hpp"
#include "core/parallel.hpp"

namespace hasten::algorithms {
namespace {

/// All that a step needs of its row but the values, in one cache line.
struct alignas(32) Variable {
  double dual;
  double target;
  double limit;  ///< The bound on the dual's magnitude, or if it has none its own curvature.
  double inverse_curvature;
};

/// For scalars, GCC would branch on comparisons that are as likely as not.
double larger(double a, double b) {
  using Pair __attribute__((vector_size(16))) = double;
  return (Pair{a} > Pair{b} ? Pair{a} : Pair{b})[0];
}

double smaller(double a, double b) { return -larger(-a, -b); }

// A rule sees each row's slope, says whether to set the row aside, and judges the sweep.

class ClassRule {
 public:
  bool sets_aside(const Variable& own, double bound, double slope) {
    const double outward = own.target * slope;
    const bool is_least = own.dual == 0;
    const bool is_most = !is_least && own.target * own.dual == bound;
    if ((is_least && outward > highest_before_) || (is_most && outward < lowest_before_))
      return true;
    const double projected = is_least  ? std::min(outward, 0.0)
                             : is_most ? std::max(outward, 0.0)
                                       : outward;
    highest_ = std::max(highest_, projected);
    lowest_ = std::min(lowest_, projected);
    return false;
  }

  static bool is_negligible(double slope, double /*step*/) { return std::abs(slope) <= 1e-12; }

  bool is_met(double tolerance) {
    const bool is_close = highest_ - lowest_ <= tolerance;
    highest_before_ = !is_close && highest_ > 0 ? highest_ : HUGE_VAL;
    lowest_before_ = !is_close && lowest_ < 0 ? lowest_ : -HUGE_VAL;
    highest_ = -HUGE_VAL;
    lowest_ = HUGE_VAL;
    return is_close;
  }

 private:
  double highest_ = -HUGE_VAL;
  double lowest_ = HUGE_VAL;
  double highest_before_ = HUGE_VAL;
  double lowest_before_ = -HUGE_VAL;
};

class RegressionRule {
 public:
  explicit RegressionRule(double epsilon) : epsilon_(epsilon) {}

  bool sets_aside(const Variable& own, double bound, double slope) {
    // The gain from moving towards zero; or at zero, from leaving it.
    const double gain = own.dual == 0 ? std::abs(slope) - epsilon_
                                      : std::copysign(1.0, own.dual) * slope + epsilon_;
    const bool is_held = (int{own.dual == 0} | int{std::abs(own.dual) >= bound}) != 0;
    if (gain < -largest_before_ && is_held) return true;
    const double violation = larger(-gain * static_cast<double>(!is_held), gain);
    largest_ = std::max(largest_, violation);
    total_ += violation;
    return false;
  }

  static bool is_negligible(double /*slope*/, double step) { return std::abs(step) < 1e-12; }

  bool is_met(double tolerance) {
    if (first_total_ < 0) first_total_ = total_;
    const bool is_close = total_ <= tolerance * first_total_;
    largest_before_ = is_close ? HUGE_VAL : largest_;
    largest_ = total_ = 0;
    return is_close;
  }

 private:
  double epsilon_;
  double largest_ = 0;
  double total_ = 0;
  double largest_before_ = HUGE_VAL;
  double first_total_ = -1;
};

template <class Rule>
MarginFit descend(const Context& context, const HostRows& rows, const Margins& margins,
                  std::vector<std::int32_t> order, RandomState& random, Rule rule) {
  constexpr Index ahead = 4;
  const Index few_rows = std::max<Index>(rows.cached_rows, 2 * ahead);
  std::vector<Variable> variables(margins.costs.size());
  for (const Index i : order) {
    const double limit = margins.is_squared ? 0.5 / margins.costs[i] : margins.costs[i];
    variables[i] = {0, margins.targets[i], limit,
                    1 / (rows.squares[i] + (margins.is_squared ? limit : 0))};
  }
  MarginFit fit{std::vector<double>(rows.width)};
  double* w = fit.w.data();
  const double epsilon = margins.epsilon;
  const Index count = std::ssize(order);
  const auto prefetch = [&](Index soon, Index later) {
    __builtin_prefetch(&variables[order[later]]);
    rows.prefetch(order[soon], order[later]);
  };
  for (Index active = count, steps = 0; fit.iterations < margins.iteration_limit;) {
    shuffle(random, std::span(order).first(active));
    for (Index s = 0; s < active;) {
      if (++steps % 4096 == 0) checkpoint(context);
      const Index i = order[s];
      Variable& own = variables[i];
      const double bound = margins.is_squared ? HUGE_VAL : own.limit;
      const double slope =
          rows.dot(i, w) - own.target + (margins.is_squared ? own.limit * own.dual : 0);
      if (rule.sets_aside(own, bound, slope)) {
        std::swap(order[s], order[--active]);
        if (active > few_rows) prefetch(active - ahead, active - 2 * ahead);
        continue;
      }
      if (++s + 2 * ahead < active && active > few_rows) prefetch(s + ahead, s + 2 * ahead);
      const double above = own.dual - (slope + epsilon) * own.inverse_curvature;
      const double below = own.dual - (slope - epsilon) * own.inverse_curvature;
      const double free = larger(above, 0) + smaller(below, 0);
      if (Rule::is_negligible(slope, free - own.dual)) continue;
      const double dual = smaller(larger(free, margins.lowest(own.target) < 0 ? -bound : 0),
                                  margins.highest(own.target) > 0 ? bound : 0);
      if (dual != own.dual) rows.add(i, dual - own.dual, w);
      own.dual = dual;
    }
    ++fit.iterations;
    if (rule.is_met(margins.tolerance) && std::exchange(active, count) == count) break;
  }
  return fit;
}

}  // namespace

MarginFit descend_on_duals(const Context& context, const HostRows& rows, const Margins& margins,
                           std::vector<std::int32_t> order, RandomState& random) {
  if (margins.is_regression) {
    return descend(context, rows, margins, std::move(order), random,
                   RegressionRule(margins.epsilon));
  }
  return descend(context, rows, margins, std::move(order), random, ClassRule());
}

}  // namespace hasten::algorithms
