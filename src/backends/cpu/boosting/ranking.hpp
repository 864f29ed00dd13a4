#pragma once

#include "backends/cpu/boosting/scores.hpp"
#include "kernels/boosting/ranking.hpp"

namespace hasten::cpu {

/// The scores are float32.
void ranking_gradients(const Context& context, const Objective& objective, const CpuScores& scores,
                       std::span<const Range> queries, const RankingRound& round,
                       GradientPair* out);

OrderFreeSum sum_over_queries(const Context& context, const QueryMetric<double>& metric, Link link,
                              CpuScores& scores);

}  // namespace hasten::cpu
