// Turns the nodes that a backend grew into a model's tree.
#pragma once

#include "kernels/boosting.hpp"

namespace hasten::algorithms {

struct BuiltTree {
  Tree tree;                         ///< Its leaves still hold their Newton steps.
  std::vector<std::int32_t> leaves;  ///< As the backend numbers them.
  std::vector<std::int32_t> places;  ///< Of the same leaves, in `tree`.
};

/// `has_missing` says for each feature whether a training row lacked it.
BuiltTree build_tree(const GrownTree& grown, const TrainingSetup& setup, const SplitRules& rules,
                     std::span<const std::int64_t> has_missing);

}  // namespace hasten::algorithms
