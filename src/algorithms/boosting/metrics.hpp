#pragma once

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
};

/// A metric over the rows of all ranks.
double measure(Backend& backend, const ScoredRows& rows, const Objective& objective,
               const Metric& metric);

}  // namespace hasten::algorithms
