#pragma once

#include "backends/cpu/grid.hpp"

namespace hasten::cpu {

/// A row's centre, with bounds in grid steps on its distance to that one and to all the others.
struct Verdict {
  std::int32_t label;
  float upper;
  float others;
};

/// Finds nearest centres: on the grid where that is conclusive, else in float64. One per thread.
class NearestCenters {
 public:
  static constexpr Index batch = 32;

  /// The rows of X are contiguous, and `rows` is their image on the grid.
  struct Task {
    const Machine& machine;
    const Grid& grid;
    const Matrix& centers;
    const GridPoints& points;
    DenseView X;
    GridRows rows;
  };

  /// Fills `half_squares` for up to `batch` rows.
  void measure(const Task& task, std::span<const std::int32_t> list);
  [[nodiscard]] const std::int32_t* half_squares(const Task& task, Index k) const {
    return &half_squares_[k * task.points.width()];
  }

  /// Calls consume(row, verdict) for each of the listed rows, in order.
  template <class Consume>
  void find(const Task& task, std::span<const std::int32_t> list, const Consume& consume) {
    const GridRoutines& routines = task.machine.routines.grid;
    const Index row_bytes = task.rows.stride * 2;
    for (Index first = 0; first < std::ssize(list); first += batch) {
      const auto part = list.subspan(first, std::min(batch, std::ssize(list) - first));
      NearestTwo found[batch];
      const bool short_rows = task.rows.stride <= short_stride;
      if (short_rows) {
        routines.nearest_two_of_short(task.rows, part.data(), std::ssize(part), task.points.rows(),
                                      task.centers.rows(), found);
      } else {
        measure(task, part);
        routines.nearest_two(half_squares_.data(), task.points.width(), std::ssize(part), found);
      }
      for (Index k = 0; k < std::ssize(part); ++k) {
        if (first + batch + k < std::ssize(list))
          prefetch(task.rows.values + list[first + batch + k] * task.rows.stride, row_bytes);
        const float error = task.rows.errors[part[k]];
        Verdict verdict{found[k].label,
                        task.points.upper_bound(found[k].best, error, found[k].label),
                        task.points.lower_bound(found[k].second, error)};
        if (!(verdict.upper < verdict.others)) {
          if (short_rows) measure(task, part.subspan(k, 1));
          verdict = settle_close_call(task, part[k], half_squares(task, short_rows ? 0 : k),
                                      verdict.upper);
        }
        consume(part[k], verdict);
      }
    }
  }

  /// The nearest of `rivals`, which rise, in float64. `lower` gets a bound on the distance to each.
  static Verdict settle(const Task& task, Index row, std::span<const std::int32_t> rivals,
                        float* lower);

 private:
  Verdict settle_close_call(const Task& task, Index row, const std::int32_t* half_squares,
                            float upper);

  Buffer<std::int32_t> half_squares_;
  Buffer<std::int32_t> rivals_;
  Buffer<float> lower_;
};

}  // namespace hasten::cpu
