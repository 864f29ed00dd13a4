// What naive Bayes learns from blocks with labels: sums for each class. Weights are not negative.
// NaN and infinity throw `NonFiniteInput`.
#pragma once

#include <optional>
#include <vector>

#include "hasten/blocks.hpp"
#include "hasten/context.hpp"
#include "hasten/matrix.hpp"

namespace hasten {

/// Each matrix has a row for each class.
struct ClassMoments {
  std::vector<double> weights;
  Matrix means;
  Matrix variances;
};

/// X is dense. A class of no weight has zeros.
ClassMoments class_moments(const Context& context, Blocks blocks, Index classes);

/// Those of the rows behind both.
ClassMoments merged(const ClassMoments& earlier, const ClassMoments& later);

/// The variance of each column over all classes.
std::vector<double> pooled_variances(const ClassMoments& moments);

struct ClassCounts {
  std::vector<double> weights;
  Matrix counts;
  bool has_negative = false;
};

/// The weighted sums of each column; or with a threshold, of whether its values are above that.
ClassCounts class_counts(const Context& context, Blocks blocks, Index classes,
                         std::optional<double> threshold = {});

/// X is dense and holds category numbers, whose fractions are dropped. The counts have `sizes[j]`
/// columns for the feature j, in turn. Throws `InvalidInput` for a number that is out of range.
ClassCounts category_counts(const Context& context, Blocks blocks, Index classes,
                            std::span<const Index> sizes);

}  // namespace hasten
