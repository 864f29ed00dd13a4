#include "backends/cpu/boosting/gradients.hpp"

#include "backends/cpu/boosting/ranking.hpp"

namespace hasten::cpu {

CpuGradients::CpuGradients(const Machine& machine, const CpuScores& scores,
                           const BoostingParameters& parameters)
    : machine_(machine),
      scores_(scores),
      parameters_(parameters),
      pairs_(scores.rows() * parameters.objective.outputs),
      row_lists_(scores.rows(), thread_count(machine.context)),
      queries_(queries_of(scores.blocks())) {}

void CpuGradients::compute(std::uint64_t key, Index first_row, double query_scale) {
  const Objective& objective = parameters_.objective;
  if (objective.ranks()) {
    return ranking_gradients(machine_.context, objective, scores_, queries_,
                             {key, first_row, query_scale}, pairs(0));
  }
  const LossRoutines& routines = machine_.routines.losses;
  std::vector<LossConstants> constants;
  constants.reserve(objective.outputs);
  for (Index k = 0; k < objective.outputs; ++k)
    constants.push_back(loss_constants(objective, parameters_.rules, k));
  PerWorker<Buffer<double>> scratch(machine_.context);
  scores_.for_each_run([&](Range rows, int worker) {
    if (objective.loss == Loss::softmax) {
      return routines.softmax_gradients(
          scores_.run(rows), constants[0], objective.outputs, scores_.rows(),
          scratch[worker].reserve(objective.outputs * scored_run), pairs(0) + rows.first);
    }
    for (Index k = 0; k < objective.outputs; ++k)
      routines.gradients(scores_.run(rows, k), constants[k], pairs(k) + rows.first);
  });
}

void CpuGradients::assign(Doubles gradients, Doubles hessians) {
  const Index outputs = parameters_.objective.outputs;
  scores_.for_each_run([&](Range rows, int) {
    for (Index k = 0; k < outputs; ++k) {
      for (Index i = rows.first; i < rows.end(); ++i)
        pairs(k)[i] = {static_cast<float>(gradients[i * outputs + k]),
                       static_cast<float>(hessians[i * outputs + k])};
    }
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
      const double importance = importance_of(pair[i].gradient, pair[i].hessian);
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
  GradientPair* all = pairs(output);
  row_lists_.draw(machine_.context, [all, draw](Index row) {
    GradientPair& pair = all[row];
    double chance = draw.share;
    float factor = 1;
    if (draw.certain_importance > 0) {
      chance = importance_of(pair.gradient, pair.hessian) / draw.certain_importance;
      factor = static_cast<float>(1 / at_most(at_least(chance, 0x1p-53), 1.0));
    }
    const bool drawn = keyed_uniform(draw.key, draw.first_row + row) < chance;
    factor *= static_cast<float>(drawn);
    pair = {pair.gradient * factor, pair.hessian * factor};
    return drawn;
  });
}

std::array<std::int64_t, 2> CpuGradients::largest(Index output) {
  std::array<std::int64_t, 2> most{};
  PerWorker<decltype(most)> partials(machine_.context);
  parallel_for(machine_.context, chunks_by_cost(scores_.rows(), 4), [&](Range rows, int worker) {
    machine_.routines.losses.largest(pairs(output) + rows.first, rows.count,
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
    machine_.routines.losses.sum(pairs(output) + rows.first, rows.count, scale,
                                 partials[worker].data());
  });
  GradientTotals totals{0, 0, 0, 0, row_lists_.count(0)};
  partials.for_each([&](const GradientTotals& partial) {
    std::ranges::transform(totals, partial, totals.begin(), std::plus());
  });
  return totals;
}

}  // namespace hasten::cpu
