// A linear support vector machine with one score. Classification and regression share one dual:
// w = Σ dual × row, where each row ends in the constant `bias`.
#pragma once

#include <cmath>

#include "algorithms/blocks.hpp"

namespace hasten::algorithms {

struct Margins {
  std::vector<double> targets;  ///< For two classes, one or minus one.
  std::vector<double> costs;
  bool is_regression = false;
  bool is_squared = true;
  double epsilon = 0;
  double bias = 1;
  double tolerance = 0;
  Index iteration_limit = 0;

  /// The range of a row's dual, in units of its cost.
  [[nodiscard]] double lowest(double target) const {
    return !is_regression && target > 0 ? 0 : is_squared ? -HUGE_VAL : -1;
  }
  [[nodiscard]] double highest(double target) const { return -lowest(-target); }
};

struct MarginFit {
  std::vector<double> w;  ///< The last goes with the bias.
  Index iterations = 0;
};

/// Products with some rows, each followed by the bias.
std::vector<double> biased_times(Backend& backend, const Table& X, double bias, Doubles w);
std::vector<double> biased_transposed_times(Backend& backend, const Table& X, double bias,
                                            Doubles values);
/// The transposed product with `weights` times the product.
std::vector<double> biased_gram_times(Backend& backend, const Table& X, double bias,
                                      Doubles weights, Doubles w);

}  // namespace hasten::algorithms
