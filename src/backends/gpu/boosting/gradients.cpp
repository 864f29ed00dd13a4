#include "backends/gpu/boosting/gradients.hpp"

#include "backends/gpu/boosting/ranking.hpp"
#include "backends/gpu/order_free_sum.hpp"
#include "kernels/boosting/failure_times.hpp"

namespace hasten::gpu {
namespace {

template <class T>
HASTEN_DEVICE void store_pair(GradientPair* pairs, Index place, Derivatives<T> found, T weight) {
  const GradientPair pair{static_cast<float>(found.gradient * weight),
                          static_cast<float>(found.hessian * weight)};
  reinterpret_cast<std::uint64_t*>(pairs)[place] = bits_as<std::uint64_t>(pair);
}

template <class T, class Real>
void derive_softmax(Queue& queue, const ScoredView<T> view,
                    const BasicLossConstants<Real> constants, GradientPair* pairs) {
  for_each(queue, view.rows, [=] HASTEN_KERNEL(Index row) {
    const T label = view.labels[row];
    const T weight = view.weight(row);
    const auto shares = view.template predictions<T>(row, Link::softmax);
    for (Index k = 0; k < view.outputs; ++k)
      store_pair(pairs, k * view.rows + row,
                 derivatives<Loss::softmax, T>(constants, shares(k), label == T(k) ? 1 : 0),
                 weight);
  });
}

template <class T, class Real>
void derive(Queue& queue, const ScoredView<T> view, const BasicLossConstants<Real> constants,
            Index output, GradientPair* pairs) {
  for_each(queue, view.rows, [=] HASTEN_KERNEL(Index row) {
    const T label = view.label(row, output);
    const T score = view.scores[output * view.rows + row];
    const T weight =
        view.weight(row) * (label == 1 ? static_cast<T>(constants.positive_weight) : 1);
    Derivatives<T> found{};
    with_loss(constants.loss,
              [&]<Loss Kind>() { found = derivatives<Kind>(constants, score, label); });
    store_pair(pairs, row, found, weight);
  });
}

template <class Real>
void derive_intervals(Queue& queue, const ScoredView<float> view, const Noise noise,
                      const Real inverse_scale, GradientPair* pairs) {
  for_each(queue, view.rows, [=] HASTEN_KERNEL(Index row) {
    const float score = view.scores[row];
    const float lower = view.labels[row];
    const float upper = view.labels[view.rows + row];
    GradientPair found{};
    with_noise(noise, [&]<Noise Kind>() {
      found = failure_time_derivatives<Kind>(score, lower, upper, inverse_scale);
    });
    store_pair(pairs, row, found, view.weight(row));
  });
}

void copy_part(Queue& queue, const DenseView source, float* target) {
  for_each(queue, source.rows, [=] HASTEN_KERNEL(Index row) {
    for (Index k = 0; k < source.columns; ++k) {
      const Index place = row * source.row_stride + k * source.column_stride;
      target[2 * (k * source.rows + row)] =
          source.dtype == DType::float32
              ? static_cast<const float*>(source.data)[place]
              : static_cast<float>(static_cast<const EmulatedDouble*>(source.data)[place]);
    }
  });
}

/// The sum of the importances below the limit, or else the count of the others.
template <class Real>
OrderFreeSum importance_terms(Queue& queue, const GradientPair* pairs, Index rows, Real limit,
                              bool counts) {
  return sum_terms<Real>(queue, rows, [=] HASTEN_KERNEL(Index row) {
    const Real importance = importance_of<Real>(load_pair(pairs, row));
    if (importance >= limit) return Real(counts ? 1 : 0);
    return counts ? Real(0.0) : importance;
  });
}

template <class Real>
void draw_in(Queue& queue, const BasicRowDraw<Real> draw, const GradientPair* pairs, Index rows,
             GradientPair* drawn, std::uint32_t* places) {
  for_each(queue, rows, [=] HASTEN_KERNEL(Index row) {
    GradientPair pair = load_pair(pairs, row);
    places[row] = draw.draws(row, pair) ? 0 : undrawn;
    drawn[row] = pair;
  });
}

struct Summarize {
  using Largest = Several<int, 2>;
  using Totals = Several<std::uint64_t, 5>;
  struct Local {
    Exchange<Largest> largest;
    Exchange<Totals> totals;
  };

  const GradientPair* pairs;
  const std::uint32_t* places;  ///< Null if all rows are drawn.
  Index rows;
  FloatScale scale;
  std::int64_t* out;

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    const auto larger = [](Largest a, Largest b) {
      return Largest{{at_least(a.at[0], b.at[0]), at_least(a.at[1], b.at[1])}};
    };
    Largest largest{};
    Totals totals{};
#pragma unroll 4
    for (Index row = item.group() * group_size + item.local(); row < rows;
         row += item.groups() * group_size) {
      const GradientPair pair = load_pair(pairs, row);
      const auto bits = bits_as<Largest>(pair);
      largest = larger(largest, {{bits.at[0] & 0x7fffffff, bits.at[1] & 0x7fffffff}});
      const Sums fixed = scale(pair);
      const std::int64_t terms[] = {fixed.gradient, fixed.hessian, absolute(fixed.gradient),
                                    absolute(fixed.hessian),
                                    places == nullptr || places[row] != undrawn ? 1 : 0};
      HASTEN_UNROLL for (int k = 0; k < 5; ++k) totals.at[k] += terms[k];
    }
    largest = local.largest.reduce(item, largest, larger);
    totals = local.totals.sum(item, totals);
    if (item.local() != 0) return;
    HASTEN_UNROLL for (int k = 0; k < 2; ++k) atomic_max(out + k, largest.at[k]);
    HASTEN_UNROLL for (int k = 0; k < 5; ++k)
        atomic_add(out + 2 + k, static_cast<std::int64_t>(totals.at[k]));
  }
};

}  // namespace

DeviceGradients::DeviceGradients(Queue& queue, const DeviceScores& scores,
                                 const BoostingParameters& parameters)
    : queue_(queue),
      scores_(scores),
      parameters_(parameters),
      pairs_(queue, scores.rows() * pairs_per_row(parameters)),
      places_(queue, scores.rows()),
      device_summary_(queue, sizeof(Summary) / sizeof(std::int64_t)),
      scales_(parameters.objective.outputs) {}

void DeviceGradients::compute(std::uint64_t key, const RowNumbers& numbers, double query_scale) {
  const Objective& objective = parameters_.objective;
  summarized_ = none;
  if (objective.ranks())
    return ranking_gradients(queue_, objective, scores_, {key, numbers, query_scale}, pairs(0));
  if (objective.loss == Loss::aft) {
    return with_real(queue_, [&]<class Real>() {
      derive_intervals(queue_, scores_.view<float>(), objective.noise,
                       as_real<Real>(1 / objective.noise_scale), pairs(0));
    });
  }
  with_scores(queue_, parameters_.rules, [&]<class T, class Real>() {
    const auto constants = [&](Index k) {
      return as_real<Real>(loss_constants(objective, parameters_.rules, k));
    };
    if (objective.loss == Loss::softmax)
      return derive_softmax(queue_, scores_.view<T>(), constants(0), pairs(0));
    for (Index k = 0; k < objective.outputs; ++k)
      derive(queue_, scores_.view<T>(), constants(k), k, pairs(k));
  });
}

void DeviceGradients::assign(const DenseView& gradients, const DenseView& hessians) {
  summarized_ = none;
  copy_part(queue_, gradients, reinterpret_cast<float*>(pairs(0)));
  copy_part(queue_, hessians, reinterpret_cast<float*>(pairs(0)) + 1);
}

std::pair<OrderFreeSum, Index> DeviceGradients::sum_importance(Index output, double limit) {
  return with_real(queue_, [&]<class Real>() {
    const auto sum = [&](bool counts) {
      return importance_terms(queue_, pairs(output), scores_.rows(), as_real<Real>(limit), counts);
    };
    return std::pair(sum(false), static_cast<Index>(sum(true).value()));
  });
}

void DeviceGradients::draw(Index output, const RowDraw& draw) {
  summarized_ = none;
  sampled_ = draw.share < 1;
  if (!sampled_) return void(places_.fill_bytes(0));
  with_real(queue_, [&]<class Real>() {
    draw_in(queue_, as_real<Real>(draw), pairs(output), scores_.rows(), drawn_pairs(output),
            places());
  });
}

void DeviceGradients::summarize(Index output) {
  const Index rows = scores_.rows();
  launch(queue_.stream(), queue_.groups_for(ceil_div(rows, 8 * group_size), 4),
         Summarize{drawn_pairs(output), sampled_ ? places() : nullptr, rows,
                   FloatScale::of(scales_[output]), device_summary_.fill_bytes(0).data()});
  queue_.download(device_summary_.data(), &summary_, sizeof summary_);
  summarized_ = output;
}

std::array<std::int64_t, 2> DeviceGradients::largest(Index output) {
  summarize(output);
  return summary_.largest;
}

GradientTotals DeviceGradients::sum(Index output, FixedScale scale) {
  const FixedScale last = std::exchange(scales_[output], scale);
  if (summarized_ != output || last.gradient != scale.gradient || last.hessian != scale.hessian)
    summarize(output);
  return summary_.totals;
}

}  // namespace hasten::gpu
