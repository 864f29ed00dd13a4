#include "algorithms/linear/newton.hpp"

#include <cmath>
#include <optional>

#include "algorithms/linear/newton_step.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"

namespace hasten::algorithms {
namespace {

constexpr double least_damping = 1e-12;

class Newton {
 public:
  Newton(LogLoss& loss, Iterate start, const LogisticParameters& parameters)
      : loss_(loss),
        parameters_(parameters),
        now_(std::move(start)),
        has_l1_(parameters.l1 > 0),
        damping_(has_l1_ ? 1e-2 : least_damping),
        l1_(now_.parameters.columns()) {
    for (Index j = 0; j < std::ssize(l1_); ++j) l1_[j] = loss.l1(j);
  }

  Minimum run(const Iterate* origin) {
    const Phase phase(loss_.backend().context, "iterations", parameters_.iteration_limit);
    const double first = measure(slopes_at(origin != nullptr ? *origin : now_));
    const bool by_steps = parameters_.solver == LogisticSolver::relative_step;
    const double enough = parameters_.tolerance *
                          (parameters_.solver == LogisticSolver::relative_gradient ? first : 1);
    const double ample = by_steps ? 1e-14 : enough / margin();
    for (Index iterations = 0;; phase.reached(++iterations)) {
      const auto ended = [&](Stop stop, Index more = 0) {
        return Minimum{std::move(now_), iterations + more, stop};
      };
      const Matrix slopes = slopes_at(now_);
      const double size = measure(slopes);
      // One step more is taken than the rule asks for, so as to end nearer than another solver.
      const bool is_close = !by_steps && size <= enough;
      if (size <= ample) return ended(Stop::converged);
      if (iterations == parameters_.iteration_limit)
        return ended(is_close ? Stop::converged : Stop::iteration_limit);
      const Matrix step = newton_step(loss_, now_.parameters, slopes, damping_,
                                      std::clamp(std::sqrt(size / first), 1e-3, 0.3));
      const double before = now_.value;
      const std::optional<double> change = advance(slopes, step);
      if (!change) return ended(is_close || is_at_rounding_ ? Stop::converged : Stop::stalled, 1);
      // Separable classes without a penalty have no optimum, and another solver may overshoot.
      const bool still_halves = loss_.l2(0) == 0 && !has_l1_ && now_.value < before / 2;
      if (is_close && still_halves && !std::exchange(has_lingered_, true)) continue;
      if (by_steps ? *change <= enough * largest_magnitude(now_.parameters.values()) && is_full_
                   : is_close && measure(slopes_at(now_)) <= enough)
        return ended(Stop::converged, 1);
    }
  }

 private:
  /// How far within the rule a point needs no further step. liblinear's rule counts rows, not
  /// weights; where steps are cheap, weighted rows should still end where repeated ones do.
  [[nodiscard]] double margin() const {
    if (parameters_.solver != LogisticSolver::relative_gradient) return 100;
    const double rows = total_rows(loss_.backend().context, loss_.blocks());
    return rows * static_cast<double>(loss_.columns()) <= 1e4 ? 1e4 : 100;
  }

  /// The subgradient of least magnitude.
  [[nodiscard]] Matrix slopes_at(const Iterate& point) const {
    Matrix slopes = point.gradient;
    for (Index k = 0; has_l1_ && k < slopes.rows(); ++k) {
      for (Index j = 0; j < slopes.columns(); ++j) {
        const double w = point.parameters(k, j);
        slopes(k, j) +=
            w != 0 ? std::copysign(l1_[j], w) : std::clamp(-slopes(k, j), -l1_[j], l1_[j]);
      }
    }
    return slopes;
  }

  [[nodiscard]] double measure(Matrix slopes) const {
    if (parameters_.solver != LogisticSolver::relative_gradient)
      return largest_magnitude(slopes.values());
    for (Index k = 0; parameters_.intercept_scaling > 0 && k < slopes.rows(); ++k)
      slopes.row(k).back() *= parameters_.intercept_scaling;
    double total = 0;
    for (const double slope : slopes.values()) total += has_l1_ ? std::abs(slope) : slope * slope;
    return has_l1_ ? total : std::sqrt(total);
  }

  [[nodiscard]] double objective(const Iterate& point) const {
    double total = point.value;
    for (Index k = 0; has_l1_ && k < point.parameters.rows(); ++k) {
      for (Index j = 0; j < std::ssize(l1_); ++j)
        total += l1_[j] * std::abs(point.parameters(k, j));
    }
    return total;
  }

  /// Returns the largest change of a parameter, or nothing if no share of the step does better.
  std::optional<double> advance(const Matrix& slopes, const Matrix& step) {
    const double before = objective(now_);
    const double rounding = 1e-14 * before;
    is_at_rounding_ = -dot(slopes.values(), step.values()) < 100 * rounding;
    for (int halvings = 0; halvings < (is_at_rounding_ ? 1 : 60); ++halvings) {
      Matrix point = now_.parameters;
      add_scaled(point.values(), step.values(), std::ldexp(1, -halvings));
      for (Index k = 0; has_l1_ && k < point.rows(); ++k) {
        for (Index j = 0; j < point.columns(); ++j) {
          if (l1_[j] > 0 && point(k, j) * now_.parameters(k, j) < 0) point(k, j) = 0;
        }
      }
      Matrix moved = point;
      add_scaled(moved.values(), now_.parameters.values(), -1);
      Iterate next = loss_.evaluate(std::move(point));
      const double fall = before - objective(next);
      if (is_at_rounding_ ? fall > -100 * rounding && measure(slopes_at(next)) < measure(slopes) / 2
                          : fall > std::max(-1e-4 * dot(slopes.values(), moved.values()), 0.0)) {
        now_ = std::move(next);
        is_full_ = halvings == 0 && damping_ < 1e-3;
        if (has_l1_)
          damping_ = halvings == 0 ? std::max(damping_ / 5, least_damping)
                                   : std::min(std::ldexp(std::max(damping_, 1e-6), halvings), 1.0);
        return largest_magnitude(moved.values());
      }
    }
    return std::nullopt;
  }

  LogLoss& loss_;
  const LogisticParameters& parameters_;
  Iterate now_;
  bool has_l1_;
  double damping_;
  std::vector<double> l1_;
  bool has_lingered_ = false;
  bool is_full_ = false;         ///< Nothing held the last step back.
  bool is_at_rounding_ = false;  ///< The objective cannot show what the last step would gain.
};

}  // namespace

Minimum minimize_by_newton(LogLoss& loss, Iterate start, const LogisticParameters& parameters,
                           const Iterate* origin) {
  return Newton(loss, std::move(start), parameters).run(origin);
}

}  // namespace hasten::algorithms
