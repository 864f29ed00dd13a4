#pragma once

#include "backends/cpu/boosting/scores.hpp"

namespace hasten::cpu {

struct RankingRound {
  std::uint64_t key;
  Index first_row;
  double query_scale;  ///< Multiplies every query's weight.
};

/// The scores are float32.
void ranking_gradients(const Context& context, const Objective& objective, const CpuScores& scores,
                       std::span<const Range> queries, const RankingRound& round,
                       GradientPair* out);

}  // namespace hasten::cpu
