#include "backends/cpu/kmeans/nearest.hpp"

#include "core/constants.hpp"
#include "hasten/errors.hpp"

namespace hasten::cpu {

void NearestCenters::measure(const Task& task, std::span<const std::int32_t> list) {
  task.machine.routines.grid.half_squares(task.rows, list.data(), std::ssize(list),
                                          task.points.panels(),
                                          half_squares_.reserve(batch * task.points.width()));
}

Verdict NearestCenters::settle(const Task& task, Index row, std::span<const std::int32_t> rivals,
                               float* lower) {
  constexpr double farthest_bound = 65'000;  // Keeps the rounding errors of bounds small.
  const auto squared_distance = task.machine.rows(task.X.dtype).squared_distance;
  const auto steps = [&](double square) { return std::sqrt(square) * task.grid.scale(); };
  const auto below = [&](double square) {
    return static_cast<float>(std::min(steps(square), farthest_bound) - 0.01);
  };
  std::int32_t label = 0;
  double best = infinity;
  double second = infinity;
  for (const std::int32_t rival : rivals) {
    const double square =
        squared_distance(task.X.address(row, 0), task.centers.row(rival).data(), task.X.columns);
    *lower++ = below(square);
    second = std::min(second, std::max(square, best));
    if (square < best) {
      best = square;
      label = rival;
    }
  }
  if (best == infinity) throw NonFiniteInput();
  return {label, static_cast<float>(std::min(steps(best), 1e30) * (1 + 0x1p-22)), below(second)};
}

Verdict NearestCenters::settle_close_call(const Task& task, Index row,
                                          const std::int32_t* half_squares, float upper) {
  const float error = task.rows.errors[row];
  const double reach = static_cast<double>(upper) + error + task.points.rounding();
  const auto limit = static_cast<std::int32_t>(std::min(reach * reach / 2, 2e9));
  const Index clusters = task.centers.rows();
  std::int32_t* rivals = rivals_.reserve(clusters);
  std::size_t count = 0;
  std::int32_t nearest_other = std::numeric_limits<std::int32_t>::max();
  for (std::int32_t j = 0; j < clusters; ++j) {
    if (half_squares[j] <= limit)
      rivals[count++] = j;
    else
      nearest_other = std::min(nearest_other, half_squares[j]);
  }
  Verdict verdict = settle(task, row, {rivals, count}, lower_.reserve(clusters));
  if (std::cmp_less(count, clusters))
    verdict.others = std::min(verdict.others, task.points.lower_bound(nearest_other, error));
  return verdict;
}

}  // namespace hasten::cpu
