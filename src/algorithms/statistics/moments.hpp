#pragma once

#include "algorithms/blocks.hpp"
#include "hasten/statistics.hpp"

namespace hasten::algorithms {

std::vector<Moments> column_moments(Backend& backend, Blocks blocks);

/// The same without weights, for data in which NaN and infinity are errors.
std::vector<Moments> finite_moments(Backend& backend, Blocks blocks);

std::vector<double> means_of(std::span<const Moments> columns);

/// Throws `NonFiniteInput` if a column holds infinity.
Summary summary_of(const Context& context, std::span<const Moments> columns);

}  // namespace hasten::algorithms
