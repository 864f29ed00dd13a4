#pragma once

#include "hasten/context.hpp"
#include "kernels/order.hpp"

namespace hasten::algorithms {

/// A row for each share.
Matrix interpolate(const Selection& selection, Doubles shares);

double pairwise_sum(const Context& context, Doubles values, Doubles weights);

double roc_area(const Context& context, std::span<const bool> is_positive, const DenseView& scores,
                Doubles weights, double false_positive_limit);

}  // namespace hasten::algorithms
