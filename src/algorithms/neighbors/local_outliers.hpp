#pragma once

#include "hasten/local_outliers.hpp"

namespace hasten::algorithms {

LocalOutliers local_outliers(const Context& context, std::span<const Index> rows,
                             const DenseView& distances, const DenseView& radii,
                             const DenseView& densities);

}  // namespace hasten::algorithms
