// Each sums over the ranks.
#pragma once

#include "algorithms/blocks.hpp"
#include "hasten/naive_bayes.hpp"

namespace hasten::algorithms {

ClassMoments class_moments(Backend& backend, Blocks blocks, Index classes);
ClassMoments merged(const ClassMoments& earlier, const ClassMoments& later);
std::vector<double> pooled_variances(const ClassMoments& moments);

ClassCounts class_counts(Backend& backend, Blocks blocks, Index classes,
                         std::optional<double> threshold);
ClassCounts category_counts(Backend& backend, Blocks blocks, Index classes,
                            std::span<const Index> sizes);

/// Each feature's first column among all categories, and then their end.
std::vector<Index> category_starts(std::span<const Index> sizes);
/// Throws the error for an X that has a value which is no category.
[[noreturn]] void refuse_categories(Backend& backend, const DenseView& X);

}  // namespace hasten::algorithms
