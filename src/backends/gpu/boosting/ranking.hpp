#pragma once

#include "backends/gpu/boosting/scores.hpp"
#include "kernels/boosting/ranking.hpp"

namespace hasten::gpu {

/// The scores are float32.
void ranking_gradients(Queue& queue, const Objective& objective, const DeviceScores& scores,
                       const RankingRound& round, GradientPair* out);

OrderFreeSum sum_over_queries(Queue& queue, Rules rules, const QueryMetric<double>& metric,
                              Link link, const DeviceScores& scores);

}  // namespace hasten::gpu
