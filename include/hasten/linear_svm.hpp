// Linear support vector machines, with liblinear's objectives and stopping rules. One block in
// memory has all rows. The rules of linear.hpp hold here too.
#pragma once

#include "hasten/linear.hpp"

namespace hasten {

/// Minimises |w|² / 2, or |w|₁, plus `cost` times Σ weight × loss.
struct LinearSvmParameters {
  /// The targets are one column of class numbers; or with no classes, of values to regress on. Two
  /// classes have one score, and more have one each, against the rest.
  Index classes = 2;
  /// One for each class, or none. Against the rest, it is only on the rows of the class itself.
  Doubles class_weights{};
  double cost = 1;
  double epsilon = 0;  ///< Errors of a regression up to this are free.
  bool is_squared = true;
  bool has_l1 = false;  ///< Only for the squared loss of a classifier.
  /// Whether the tolerance is on the dual's conditions, as it always is for a loss that is not
  /// squared. Otherwise it is on the gradient's norm, relative to that at zero.
  bool is_dual = false;
  /// Crammer and Singer's machine, with a score for each class. It takes none of the four above.
  bool is_joint = false;
  /// The intercept over this is penalised like a coefficient. With zero there is none.
  double intercept_scaling = 1;
  double tolerance = 1e-4;
  Index iteration_limit = 1000;
  std::uint32_t seed = 0;  ///< Of the order of the rows, in coordinate descent.
};

/// A solver whose iterations reach the limit counts as stopped by it.
LinearFit fit_linear_svm(const Context& context, const Block& block,
                         const LinearSvmParameters& parameters);

}  // namespace hasten
