#include "backends/cpu/boosting/gradients.hpp"

#include "backends/cpu/boosting/ranking.hpp"

namespace hasten::cpu {

CpuGradients::CpuGradients(const Machine& machine, const CpuScores& scores,
                           const BoostingParameters& parameters)
    : machine_(machine),
      scores_(scores),
      parameters_(parameters),
      pairs_(scores.rows() *
             (parameters.objective.outputs + (draws_from_copy(parameters) ? 1 : 0))),
      row_lists_(scores.rows(), thread_count(machine.context)),
      queries_(queries_of(scores.blocks())) {}

void CpuGradients::compute(std::uint64_t key, const RowNumbers& numbers, double query_scale) {
  const Objective& objective = parameters_.objective;
  if (objective.ranks()) {
    return ranking_gradients(machine_.context, objective, scores_, queries_,
                             {key, numbers, query_scale}, pairs(0));
  }
  const LossRoutines& routines = machine_.routines.losses;
  std::vector<LossConstants> constants;
  constants.reserve(objective.outputs);
  for (Index k = 0; k < objective.outputs; ++k)
    constants.push_back(loss_constants(objective, parameters_.rules, k));
  PerWorker<Buffer<double>> scratch(machine_.context);
  scores_.for_each_run([&](Range rows, int worker) {
    if (objective.loss == Loss::aft) {
      return routines.interval_gradients(scores_.run(rows), &scores_.labels<float>(1)[rows.first],
                                         objective.noise, objective.noise_scale,
                                         pairs(0) + rows.first);
    }
    if (objective.loss == Loss::softmax) {
      return routines.softmax_gradients(
          scores_.run(rows), constants[0], objective.outputs, scores_.rows(),
          scratch[worker].reserve(objective.outputs * scored_run), pairs(0) + rows.first);
    }
    for (Index k = 0; k < objective.outputs; ++k)
      routines.gradients(scores_.run(rows, k), constants[k], pairs(k) + rows.first);
  });
}

void CpuGradients::assign(const DenseView& gradients, const DenseView& hessians) {
  scores_.for_each_run([&](Range rows, int) {
    const auto part = [&](float& first) {
      return MutableDenseView{&first, DType::float32,    rows.count, gradients.columns,
                              2,      2 * scores_.rows()};
    };
    copy_on_host(gradients.slice_rows(rows.first, rows.count), part(pairs_[rows.first].gradient));
    copy_on_host(hessians.slice_rows(rows.first, rows.count), part(pairs_[rows.first].hessian));
  });
}

std::pair<OrderFreeSum, Index> CpuGradients::sum_importance(Index output, double limit) {
  using Result = std::pair<OrderFreeSum, Index>;
  PerWorker<Result> partials(machine_.context);
  scores_.for_each_run([&](Range rows, int worker) {
    const GradientPair* pair = pairs(output) + rows.first;
    double below[scored_run];
    Index others = 0;
    for (Index i = 0; i < rows.count; ++i) {
      const double importance = importance_of<double>(pair[i]);
      below[i] = importance >= limit ? 0 : importance;
      others += importance >= limit ? 1 : 0;
    }
    partials[worker].first.add(Doubles(below, rows.count));
    partials[worker].second += others;
  });
  Result total;
  partials.for_each([&](const Result& partial) {
    total.first.add(partial.first);
    total.second += partial.second;
  });
  return total;
}

void CpuGradients::draw(Index output, const RowDraw& draw) {
  if (draw.share >= 1) return row_lists_.reset(machine_.context);
  row_lists_.draw(machine_.context,
                  [all = pairs(output), drawn = drawn_pairs(output), draw](Index row) {
                    GradientPair pair = all[row];
                    const bool is_drawn = draw.draws(row, pair);
                    drawn[row] = pair;
                    return is_drawn;
                  });
}

std::array<std::int64_t, 2> CpuGradients::largest(Index output) {
  std::array<std::int64_t, 2> most{};
  PerWorker<decltype(most)> partials(machine_.context);
  parallel_for(machine_.context, chunks_by_cost(scores_.rows(), 4), [&](Range rows, int worker) {
    machine_.routines.losses.largest(drawn_pairs(output) + rows.first, rows.count,
                                     partials[worker].data());
  });
  partials.for_each([&](const auto& partial) {
    most = {std::max(most[0], partial[0]), std::max(most[1], partial[1])};
  });
  return most;
}

GradientTotals CpuGradients::sum(Index output, FixedScale scale) {
  PerWorker<GradientTotals> partials(machine_.context);
  parallel_for(machine_.context, chunks_by_cost(scores_.rows(), 4), [&](Range rows, int worker) {
    machine_.routines.losses.sum(drawn_pairs(output) + rows.first, rows.count, scale,
                                 partials[worker].data());
  });
  GradientTotals totals{0, 0, 0, 0, row_lists_.count(0)};
  partials.for_each([&](const GradientTotals& partial) {
    std::ranges::transform(totals, partial, totals.begin(), std::plus());
  });
  return totals;
}

}  // namespace hasten::cpu
