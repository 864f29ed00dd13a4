#pragma once

#include "kernels/backend.hpp"
#include "kernels/neighbors.hpp"

namespace hasten::algorithms {

Neighbors nearest_neighbors(Backend& backend, const PointSet& points, const Table* queries,
                            Index count);
Neighbors radius_neighbors(Backend& backend, const PointSet& points, const Table* queries,
                           Doubles radii, Listing listing);
DensityClusters dbscan(Backend& backend, const PointSet& points, double radius, double least_weight,
                       Doubles weights);

}  // namespace hasten::algorithms
