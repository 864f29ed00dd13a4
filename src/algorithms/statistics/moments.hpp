#pragma once

#include <functional>

#include "algorithms/blocks.hpp"
#include "hasten/statistics.hpp"

namespace hasten::algorithms {

/// The merge of of_block(b) for b below `blocks`, on all ranks.
std::vector<Moments> merged_moments(const Context& context, Index blocks,
                                    const std::function<std::vector<Moments>(Index)>& of_block);

std::vector<Moments> column_moments(Backend& backend, Blocks blocks);

/// Of a few evenly spread rows of each dense block, or of the first if they are fetched; without
/// weights.
std::vector<Moments> sampled_moments(Backend& backend, Blocks blocks);

/// Returns them, or throws `NonFiniteInput`.
std::vector<Moments> require_finite(std::vector<Moments> columns);

/// Without weights, for data in which NaN and infinity are errors.
std::vector<Moments> finite_moments(Backend& backend, Blocks blocks);

std::vector<double> means_of(std::span<const Moments> columns);

/// Throws `NonFiniteInput` if a column holds infinity.
Summary summary_of(const Context& context, std::span<const Moments> columns);

}  // namespace hasten::algorithms
