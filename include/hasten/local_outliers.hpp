// Local outlier factors (Breunig et al., 2000), from the results of `nearest_neighbors`.
#pragma once

#include <vector>

#include "hasten/context.hpp"

namespace hasten {

struct LocalOutliers {
  std::vector<double> densities;  ///< Local reachability densities.
  std::vector<double> factors;
};

/// `distances` has a row for each query, and `rows` lists the same neighbours row after row.
/// `radii` is a column of each point's distance to its last neighbour, and `densities` one of their
/// densities, which has no rows if the queries are the points. All is in host memory.
LocalOutliers local_outliers(const Context& context, std::span<const Index> rows,
                             const DenseView& distances, const DenseView& radii,
                             const DenseView& densities);

}  // namespace hasten
