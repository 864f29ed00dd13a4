#include "algorithms/linear/lbfgs.hpp"

#include <cmath>
#include <deque>

#include "algorithms/linear/line_search.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"

namespace hasten::algorithms {
namespace {

constexpr double epsilon = 0x1p-52;
constexpr double least_progress = 64 * epsilon;
constexpr Index most_evaluations = 15000;
constexpr std::size_t remembered_steps = 10;

struct Correction {
  Matrix step;
  Matrix change;  ///< Of the gradient.
  double curvature;
};

/// Nocedal's two loops.
Matrix direction_from(FactorKernels& kernels, const std::deque<Correction>& history,
                      Matrix gradient) {
  const auto q = gradient.values();
  double shares[remembered_steps];
  for (std::size_t i = history.size(); i-- > 0;) {
    shares[i] = kernels.dot(history[i].step.values(), q) / history[i].curvature;
    kernels.add_scaled(q, history[i].change.values(), -shares[i]);
  }
  const Doubles last = history.empty() ? Doubles{} : history.back().change.values();
  scale(q, history.empty() ? -1 : -history.back().curvature / kernels.dot(last, last));
  for (std::size_t i = 0; i < history.size(); ++i) {
    const double share = kernels.dot(history[i].change.values(), q) / history[i].curvature;
    kernels.add_scaled(q, history[i].step.values(), -shares[i] - share);
  }
  return gradient;
}

}  // namespace

Minimum minimize_by_lbfgs(LogLoss& loss, Iterate start, const LogisticParameters& parameters) {
  FactorKernels& kernels = *loss.backend().factors;
  const Phase phase(loss.backend().context, "iterations", parameters.iteration_limit);
  std::deque<Correction> history;
  Iterate now = std::move(start);
  Index iterations = 0;
  Index evaluations = 1;
  const auto ended = [&](Stop stop) { return Minimum{std::move(now), iterations, stop}; };
  while (largest_magnitude(now.gradient.values()) > parameters.tolerance) {
    Matrix direction = direction_from(kernels, history, now.gradient);
    const auto along = [&](const Matrix& v) { return kernels.dot(v.values(), direction.values()); };
    const LinePoint origin{0, now.value, along(now.gradient)};
    Iterate next;
    LinePoint reached;
    const auto try_step = [&](double step) {
      Matrix point = now.parameters;
      kernels.add_scaled(point.values(), direction.values(), step);
      next = loss.evaluate(std::move(point));
      ++evaluations;
      return reached = {step, next.value, along(next.gradient)};
    };
    if (!search_line(origin, iterations == 0 ? 1 / std::sqrt(along(direction)) : 1, try_step) ||
        !std::isfinite(next.value)) {
      if (history.empty()) return ended(Stop::stalled);
      history.clear();
      continue;
    }
    Iterate before = std::exchange(now, std::move(next));
    phase.reached(++iterations);
    if (parameters.on_iteration) parameters.on_iteration(now.parameters);
    if (iterations >= parameters.iteration_limit) return ended(Stop::iteration_limit);
    if (evaluations > most_evaluations) return ended(Stop::evaluation_limit);
    if (before.value - now.value <=
        least_progress * std::max({std::abs(before.value), std::abs(now.value), 1.0}))
      break;
    const double curvature = (reached.slope - origin.slope) * reached.step;
    if (curvature <= epsilon * -origin.slope * reached.step) continue;
    if (history.size() == remembered_steps) history.pop_front();
    scale(direction.values(), reached.step);
    scale(before.gradient.values(), -1);
    kernels.add_scaled(before.gradient.values(), now.gradient.values(), 1);
    history.push_back({std::move(direction), std::move(before.gradient), curvature});
  }
  return ended(Stop::converged);
}

}  // namespace hasten::algorithms
