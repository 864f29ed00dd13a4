#pragma once

#include "kernels/boosting.hpp"

namespace hasten::algorithms {

/// A set of rows, with its running scores.
struct ScoredRows {
  LabelledBlocks blocks;
  std::unique_ptr<Scores> scores;
  double total_weight = 0;
};

/// A metric over the rows of all ranks.
double measure(const Context& context, const ScoredRows& rows, const Objective& objective,
               const Metric& metric);

}  // namespace hasten::algorithms
