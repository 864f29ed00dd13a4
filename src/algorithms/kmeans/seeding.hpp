#pragma once

#include "algorithms/kmeans/rows.hpp"
#include "hasten/kmeans.hpp"
#include "kernels/kmeans.hpp"

namespace hasten::algorithms {

using Clusterings = std::span<const std::unique_ptr<Clustering>>;

/// `RandomState.choice(rows, count, replace=False, p=weights / weights.sum())`.
std::vector<Index> draw_rows(const Context& context, const GlobalRows& rows, Blocks blocks,
                             Index count, RandomState& random);

/// Greedy k-means++ (Arthur and Vassilvitskii, 2007), with scikit-learn's draws.
Matrix seed_plus_plus(const Context& context, const GlobalRows& rows, Blocks blocks,
                      Clusterings clusterings, Index clusters, RandomState& random);

/// Some rows of one block, by k-means++ or at random, for a fit that is not Lloyd's.
Matrix draw_seeds(Backend& backend, const Block& block, KMeansInit init, Index clusters,
                  RandomState& random);

/// `RandomState.choice(size, count, replace=False)`.
std::vector<Index> draw_distinct(Index size, Index count, RandomState& random);

}  // namespace hasten::algorithms
