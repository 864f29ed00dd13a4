#include "backends/cpu/kmeans/bounds.hpp"

namespace hasten::cpu {
namespace {

/// Stands in for the bound of a row's own centre, and for the padding.
constexpr std::uint16_t unbounded = 0xffff;

std::uint16_t whole_steps(float distance) {
  return static_cast<std::uint16_t>(distance > 0 ? std::min<float>(distance, unbounded) : 0);
}

class CenterBounds final : public Bounds {
 public:
  CenterBounds(const Machine& machine, Index rows, Index clusters)
      : routines_(machine.routines.grid),
        clusters_(clusters),
        step_(round_up(clusters, 32)),
        lower_(rows * step_),
        upper_(rows),
        whole_drifts_(step_, 0),
        scratch_(machine.context) {}

  void set_drifts(std::span<const float> drifts) override {
    drifts_.assign(drifts.begin(), drifts.end());
    for (Index j = 0; j < clusters_; ++j) whole_drifts_[j] = whole_steps(std::ceil(drifts[j]));
  }

  void relabel(const Sweep& sweep) override {
    Scratch& own = scratch_[sweep.worker];
    own.rivals.reserve(step_);
    own.lower.reserve(step_);
    own.doubtful.clear();
    own.lost.clear();
    for (std::int32_t i = 0; i < sweep.task.X.rows; ++i) {
      if (sweep.moves == nullptr)
        own.lost.push_back(i);
      else if (!still_holds(sweep.first + i, sweep.labels[i]))
        own.doubtful.push_back(i);
    }
    const GridRows& rows = sweep.task.rows;
    const DenseView as_words{rows.values, DType::float32, sweep.task.X.rows, rows.stride / 2,
                             rows.stride / 2};
    visit_rows(
        as_words, std::ssize(own.doubtful), [&](Index k) { return own.doubtful[k]; },
        [&](Index k) { check_rivals(sweep, own.doubtful[k], own); });
    for (std::size_t first = 0; first < own.lost.size(); first += NearestCenters::batch) {
      const std::size_t count =
          std::min<std::size_t>(NearestCenters::batch, own.lost.size() - first);
      check_all(sweep, std::span(own.lost).subspan(first, count), own);
    }
    if (sweep.moves != nullptr) std::ranges::sort(*sweep.moves, {}, &Move::row);
  }

 private:
  struct Scratch {
    std::vector<std::int32_t> doubtful;
    std::vector<std::int32_t> lost;  ///< Rows with so many rivals that a whole tile is cheaper.
    Buffer<std::int32_t> rivals;
    Buffer<float> lower;
    NearestCenters nearest;
  };

  [[nodiscard]] std::uint16_t* bounds_of(Index row) const { return &lower_[row * step_]; }

  bool still_holds(Index row, std::int32_t label) {
    upper_[row] = (upper_[row] + drifts_[label]) * (1 + 0x1p-22F);
    return static_cast<float>(
               routines_.loosen_bounds(bounds_of(row), whole_drifts_.data(), step_)) > upper_[row];
  }

  std::span<const std::int32_t> rivals_within(const std::uint16_t* bounds, float upper,
                                              const Scratch& own) const {
    const Index count =
        routines_.list_within(bounds, clusters_, whole_steps(upper), own.rivals.data());
    return {own.rivals.data(), static_cast<std::size_t>(count)};
  }

  void check_rivals(const Sweep& sweep, std::int32_t row, Scratch& own) {
    const GridRows& rows = sweep.task.rows;
    const GridPoints& points = sweep.task.points;
    const GridRows centers = points.rows();
    std::uint16_t* bounds = bounds_of(sweep.first + row);
    const float error = rows.errors[row];
    const auto measure = [&](Index j) {
      const std::int32_t half_square = rows.half_norms[row] + centers.half_norms[j] -
                                       routines_.dot(rows.values + row * rows.stride,
                                                     centers.values + j * rows.stride, rows.stride);
      bounds[j] = whole_steps(points.lower_bound(half_square, error));
      return points.upper_bound(half_square, error, j);
    };
    const std::int32_t before = sweep.labels[row];
    std::int32_t label = before;
    float upper = measure(label);
    const auto rivals = rivals_within(bounds, upper, own);
    if (5 * std::ssize(rivals) > 2 * clusters_ + 20) return own.lost.push_back(row);
    std::uint16_t second = unbounded;
    for (const std::int32_t j : rivals) {
      if (j == before || static_cast<float>(bounds[j]) > upper) continue;
      std::int32_t loser = j;
      if (const float bound = measure(j); bound < upper) {
        upper = bound;
        std::swap(label, loser);
      }
      second = std::min(second, bounds[loser]);
    }
    conclude(sweep, row, {label, upper, static_cast<float>(second)}, own);
  }

  void check_all(const Sweep& sweep, std::span<const std::int32_t> list, Scratch& own) {
    const GridPoints& points = sweep.task.points;
    own.nearest.measure(sweep.task, list);
    for (Index k = 0; k < std::ssize(list); ++k) {
      const std::int32_t* half_squares = own.nearest.half_squares(sweep.task, k);
      std::uint16_t* bounds = bounds_of(sweep.first + list[k]);
      const float error = sweep.task.rows.errors[list[k]];
      NearestTwo found{};
      routines_.nearest_two(half_squares, points.width(), 1, &found);
      routines_.lower_bounds(half_squares, points.width(), error + points.rounding(), bounds);
      std::fill(bounds + clusters_, bounds + step_, unbounded);
      conclude(sweep, list[k],
               {found.label, points.upper_bound(found.best, error, found.label),
                points.lower_bound(found.second, error)},
               own);
    }
  }

  void conclude(const Sweep& sweep, Index row, Verdict verdict, const Scratch& own) {
    std::uint16_t* bounds = bounds_of(sweep.first + row);
    if (!(verdict.upper < verdict.others)) {
      const auto rivals = rivals_within(bounds, verdict.upper, own);
      verdict = NearestCenters::settle(sweep.task, row, rivals, own.lower.data());
      for (Index k = 0; k < std::ssize(rivals); ++k) bounds[rivals[k]] = whole_steps(own.lower[k]);
    }
    bounds[verdict.label] = unbounded;
    upper_[sweep.first + row] = verdict.upper;
    sweep.set_label(row, verdict.label);
  }

  const GridRoutines& routines_;
  Index clusters_;
  Index step_;
  Buffer<std::uint16_t> lower_;
  Buffer<float> upper_;
  std::vector<float> drifts_;
  Buffer<std::uint16_t> whole_drifts_;
  PerWorker<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<Bounds> center_bounds(const Machine& machine, Index rows, Index clusters) {
  return std::make_unique<CenterBounds>(machine, rows, clusters);
}

}  // namespace hasten::cpu
