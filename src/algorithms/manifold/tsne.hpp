#pragma once

#include "kernels/backend.hpp"
#include "kernels/manifold.hpp"

namespace hasten::algorithms {

Affinities::Lists affinities_of_neighbors(const Context& context, Index rows,
                                          std::span<const Index> neighbors, Doubles distances,
                                          double perplexity);
/// Precomputed distances are in host memory, and other points in the backend's.
Affinities::Lists affinities_of_pairs(Backend& backend, const PointSet& points, double perplexity);
Descended descend(Backend& backend, const Affinities::Lists& affinities, const DenseView& start,
                  const DescentSchedule& schedule);

}  // namespace hasten::algorithms
