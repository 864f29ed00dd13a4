#pragma once

#include "algorithms/boosting/risk_sets.hpp"
#include "kernels/backend.hpp"
#include "kernels/boosting.hpp"

namespace hasten::algorithms {

/// A set of rows, with its running scores.
struct ScoredRows {
  LabelledBlocks blocks;
  std::unique_ptr<Scores> scores;
  DType dtype = DType::float32;  ///< In which they, the labels and the weights are kept.
  double total_weight = 0;
  double query_weight = 0;
  /// The part of Poisson's likelihood that no round changes, once it has been asked for.
  mutable std::optional<double> log_factorials{};
  mutable std::unique_ptr<RiskSets> sorted_times{};

  /// All ranks first ask for them together.
  RiskSets& risk_sets(Backend& backend) const {
    if (!sorted_times) sorted_times = std::make_unique<RiskSets>(backend, blocks);
    return *sorted_times;
  }
};

/// A metric over the rows of all ranks.
double measure(Backend& backend, const ScoredRows& rows, const Objective& objective,
               const Metric& metric);

}  // namespace hasten::algorithms
