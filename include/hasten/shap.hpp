// Exact Shapley values of a model's raw scores. A feature that is left out sends a row down both
// sides of its splits, in the shares of their covers, as in the libraries that train trees.
#pragma once

#include "hasten/trees.hpp"

namespace hasten {

struct ShapOptions {
  Index first_tree = 0;
  Index end_tree = -1;  ///< Negative means all that follow.
  /// Gives a symmetric matrix in place of each vector. Its rows add up to the values.
  bool interactions = false;
};

/// A row of `out` has, for each output in turn, a value for each feature and then the expected
/// score. They add up to the row's score. The trees need their records.
void shap_values(const Context& context, const Ensemble& model, const Table& X,
                 const ShapOptions& options, const MutableDenseView& out);

}  // namespace hasten
