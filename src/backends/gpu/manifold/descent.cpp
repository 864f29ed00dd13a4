#include "backends/gpu/manifold/descent.hpp"

#include <optional>

#include "backends/gpu/manifold/cell_tree.hpp"
#include "backends/gpu/order_free_sum.hpp"

namespace hasten::gpu {
namespace {

/// The threads that share one sum. No subgroup is narrower.
constexpr int team = 4;

template <class T>
HASTEN_DEVICE T team_sum(const Item& item, T value) {
  HASTEN_UNROLL for (int mask = 1; mask < team; mask *= 2) value =
      value + shuffled(item, value, mask);
  return value;
}

/// A team for each row, over its neighbours.
struct Attract {
  Springs springs;
  Index rows;
  float* pulls;

  HASTEN_DEVICE void operator()(Item item) const {
    const Index thread = item.group() * group_size + item.local();
    const Index row = at_most(thread / team, rows - 1);
    const int stride = place_stride(springs.dimensions);
    const int freedom = springs.dimensions == 3 ? 2 : 1;
    const float* own = springs.places + row * stride;
    Several<float, 3> sums{};
    for (Index e = springs.offsets[row] + thread % team; e < springs.offsets[row + 1]; e += team) {
      const float* other = springs.places + Index{springs.neighbors[e]} * stride;
      const float gaps[] = {own[0] - other[0], own[1] - other[1],
                            stride > 2 ? own[2] - other[2] : 0};
      const float square = gaps[0] * gaps[0] + gaps[1] * gaps[1] + gaps[2] * gaps[2];
      const float weight = springs.values[e] * similarity(square, freedom, FloatRoot{});
      HASTEN_UNROLL for (int j = 0; j < 3; ++j) sums.at[j] += weight * gaps[j];
    }
    sums = team_sum(item, sums);
    if (thread != row * team) return;
    HASTEN_UNROLL for (int j = 0; j < 3; ++j) {
      if (j < stride) pulls[row * stride + j] = sums.at[j];
    }
  }
};

/// Neighbouring threads take neighbouring leaves, whose walks are much alike.
struct Repel {
  const Cell* cells;
  const std::uint32_t* order;
  Coordinates coordinates;
  float* totals;

  HASTEN_DEVICE void operator()(Index rank) const {
    const Index row = order[rank];
    const int stride = place_stride(coordinates.dimensions);
    const int freedom = coordinates.dimensions == 3 ? 2 : 1;
    const float* place = coordinates.places + row * stride;
    const float own[] = {place[0], place[1], stride > 2 ? place[2] : 0};
    float pushes[3] = {0, 0, 0};
    float total = 0;
    for (std::uint32_t at = 0, end = cells[0].next; at < end;) {
      const Cell cell = cells[at];
      const float gaps[] = {own[0] - cell.centre[0], own[1] - cell.centre[1],
                            own[2] - cell.centre[2]};
      const float square = gaps[0] * gaps[0] + gaps[1] * gaps[1] + gaps[2] * gaps[2];
      const bool opens = square <= cell.opening;
      at = opens ? at + 1 : cell.next;
      if (opens || !(square > own_square(coordinates.dimensions))) continue;
      const float each = similarity(square, freedom, FloatRoot{});
      total += each * cell.mass;
      HASTEN_UNROLL for (int j = 0; j < 3; ++j) pushes[j] += each * cell.mass * each * gaps[j];
    }
    totals[row] = total;
    HASTEN_UNROLL for (int j = 0; j < 3; ++j) {
      if (j < stride) coordinates.pushes[row * stride + j] = pushes[j];
    }
  }
};

/// A team for each coordinate, over all rows. By symmetry, neighbouring teams can read neighbouring
/// affinities.
struct WeighPairs {
  Springs springs;
  Index rows;
  Coordinates coordinates;
  float* totals;

  HASTEN_DEVICE void operator()(Item item) const {
    const Index thread = item.group() * group_size + item.local();
    const Index task = at_most(thread / team, rows * springs.dimensions - 1);
    const Index row = task % rows;
    const Index axis = task / rows;
    const int stride = place_stride(springs.dimensions);
    Several<float, 3> sums{};
    for (Index other = thread % team; other < rows; other += team) {
      const float each = other != row ? springs.similarity_of(row, other) : 0;
      const float gap = springs.places[row * stride + axis] - springs.places[other * stride + axis];
      sums.at[0] += springs.values[other * rows + row] * each * gap;
      sums.at[1] += each * each * gap;
      sums.at[2] += each;
    }
    sums = team_sum(item, sums);
    if (thread != task * team) return;
    coordinates.pulls[row * stride + axis] = sums.at[0];
    coordinates.pushes[row * stride + axis] = sums.at[1];
    if (axis == 0) totals[row] = sums.at[2];
  }
};

/// One group, so that the order is fixed.
struct SumTotals {
  using Local = Exchange<float>;

  const float* totals;
  Index rows;
  float* total;

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    float sum = 0;
    for (Index row = item.local(); row < rows; row += group_size) sum += totals[row];
    sum = local.sum(item, sum);
    if (item.local() == 0) *total = at_least(sum, float{least_total});
  }
};

struct Step {
  Coordinates coordinates;
  StepRule rule;
  const float* total;

  HASTEN_DEVICE void operator()(Index at) const { coordinates.step(at, rule, *total); }
};

template <class Real>
struct RowDivergence {
  Springs springs;
  float exaggeration;
  const float* total;

  HASTEN_DEVICE Real operator()(Index row) const {
    return springs.divergence<Real>(row, exaggeration, *total);
  }
};

template <class Real>
struct Square {
  const float* values;

  HASTEN_DEVICE Real operator()(Index at) const { return Real(values[at]) * Real(values[at]); }
};

template <template <class> class Term, class... Members>
double sum_of(Queue& queue, Index count, const Members&... members) {
  return with_real(queue, [&]<class Real>() {
    return sum_terms<Real>(queue, count, Term<Real>{members...}).value();
  });
}

class GpuDescent final : public Descent {
 public:
  GpuDescent(Queue& queue, const Affinities::Lists& affinities, std::span<const float> start,
             int dimensions, float angle)
      : queue_(queue),
        rows_(affinities.rows),
        offsets_(queue, std::span<const Index>(affinities.offsets.span())),
        neighbors_(queue, std::span<const std::int32_t>(affinities.neighbors.span())),
        values_(queue, std::span<const float>(affinities.values.span())),
        places_(queue, start),
        gains_(filled(queue, places_.size(), 1.0F)),
        zeroed_(queue, 3 * places_.size()),
        totals_(queue, rows_),
        total_(queue, 1),
        springs_{offsets_.data(), neighbors_.data(), values_.data(), places_.data(), dimensions},
        coordinates_{places_.data(),
                     zeroed_.fill_bytes(0).data(),
                     gains_.data(),
                     zeroed_.data() + places_.size(),
                     zeroed_.data() + 2 * places_.size(),
                     dimensions} {
    if (!affinities.is_dense()) tree_.emplace(queue, rows_, dimensions, angle);
  }

  DescentState step(const StepRule& rule, bool measures) override {
    Stream& stream = queue_.stream();
    if (tree_) {
      launch(stream, ceil_div(rows_ * team, group_size),
             Attract{springs_, rows_, coordinates_.pulls});
      tree_->build(places_.data());
      for_each(queue_, rows_, Repel{tree_->cells(), tree_->order(), coordinates_, totals_.data()});
    } else {
      launch(stream, ceil_div(rows_ * springs_.dimensions * team, group_size),
             WeighPairs{springs_, rows_, coordinates_, totals_.data()});
    }
    launch(stream, 1, SumTotals{totals_.data(), rows_, total_.data()});
    DescentState state;
    if (measures)
      state.divergence =
          sum_of<RowDivergence>(queue_, rows_, springs_, rule.exaggeration, total_.data());
    for_each(queue_, places_.size(), Step{coordinates_, rule, total_.data()});
    if (measures)
      state.gradient_norm = std::sqrt(sum_of<Square>(queue_, places_.size(), coordinates_.pulls));
    // The host must not run so far ahead that a cancellation would wait for long.
    if (++steps_ % 8 == 0) queue_.finish();
    return state;
  }

  std::vector<float> places() override { return places_.read(); }

 private:
  Queue& queue_;
  Index rows_;
  Array<Index> offsets_;
  Array<std::int32_t> neighbors_;
  Array<float> values_;
  Array<float> places_;
  Array<float> gains_;
  Array<float> zeroed_;  ///< The moves, the pulls and the pushes.
  Array<float> totals_;
  Array<float> total_;
  Springs springs_;
  Coordinates coordinates_;
  std::optional<CellTree> tree_;
  Index steps_ = 0;
};

}  // namespace

std::unique_ptr<Descent> start_descent(Queue& queue, const Affinities::Lists& affinities,
                                       std::span<const float> start, int dimensions, float angle) {
  return std::make_unique<GpuDescent>(queue, affinities, start, dimensions, angle);
}

}  // namespace hasten::gpu
