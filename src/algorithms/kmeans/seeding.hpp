#pragma once

#include "algorithms/kmeans/rows.hpp"
#include "hasten/random.hpp"
#include "kernels/kmeans.hpp"

namespace hasten::algorithms {

using Clusterings = std::span<const std::unique_ptr<Clustering>>;

/// `RandomState.choice(rows, count, replace=False, p=weights / weights.sum())`.
std::vector<Index> draw_rows(const Context& context, const GlobalRows& rows, Blocks blocks,
                             Index count, RandomState& random);

/// Greedy k-means++ (Arthur and Vassilvitskii, 2007), with scikit-learn's draws.
Matrix seed_plus_plus(const Context& context, const GlobalRows& rows, Blocks blocks,
                      Clusterings clusterings, Index clusters, RandomState& random);

}  // namespace hasten::algorithms
