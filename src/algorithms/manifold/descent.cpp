#include <limits>

#include "algorithms/manifold/tsne.hpp"
#include "core/phase.hpp"

namespace hasten::algorithms {

Descended descend(Backend& backend, const Affinities::Lists& affinities, const DenseView& start,
                  const DescentSchedule& schedule) {
  const Phase phase(backend.context, "descent", std::max<Index>(schedule.end - schedule.first, 0));
  const auto dimensions = static_cast<int>(start.columns);
  const auto view_of = [&](std::vector<float>& places) {
    return row_major(places.data(), start.rows, place_stride(dimensions))
        .slice_columns(0, dimensions);
  };
  std::vector<float> places(start.rows * place_stride(dimensions));
  copy_on_host(start, view_of(places));
  const auto descent = backend.manifolds->descent(affinities, places, dimensions,
                                                  static_cast<float>(schedule.angle));
  const StepRule rule{static_cast<float>(schedule.exaggeration),
                      static_cast<float>(schedule.momentum),
                      static_cast<float>(schedule.learning_rate)};
  DescentState best{schedule.first, std::numeric_limits<double>::max()};
  Descended result{{}, best};
  for (Index i = schedule.first; i < schedule.end && result.end == DescentEnd::last_iteration;
       ++i) {
    const bool checks = (i + 1) % schedule.check_every == 0;
    DescentState& now = result.last = descent->step(rule, checks || i + 1 == schedule.end);
    now.iteration = i;
    phase.reached(i + 1 - schedule.first);
    if (!checks) continue;
    if (schedule.on_check) schedule.on_check(now);
    if (now.divergence < best.divergence)
      best = now;
    else if (i - best.iteration > schedule.patience)
      result.end = DescentEnd::no_progress;
    if (result.end == DescentEnd::last_iteration && now.gradient_norm <= schedule.least_norm)
      result.end = DescentEnd::small_gradient;
  }
  places = descent->places();
  result.places = Matrix(view_of(places));
  return result;
}

}  // namespace hasten::algorithms
