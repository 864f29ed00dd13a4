// The value of a node and the gain of a split. Every backend settles its choices with these.
#pragma once

#include "hasten/trees.hpp"
#include "kernels/elementary.hpp"

namespace hasten {

/// Sums of fixed-point gradients and hessians. `rows` means something only where a rule counts
/// them.
struct Sums {
  std::int64_t gradient = 0;
  std::int64_t hessian = 0;
  std::int64_t rows = 0;

  HASTEN_SHARED Sums operator+(const Sums& other) const {
    return {gradient + other.gradient, hessian + other.hessian, rows + other.rows};
  }
  HASTEN_SHARED Sums operator-(const Sums& other) const {
    return {gradient - other.gradient, hessian - other.hessian, rows - other.rows};
  }
  [[nodiscard]] HASTEN_SHARED bool is_zero() const { return (gradient | hessian | rows) == 0; }
};

/// Powers of two: a value times its scale, with the fraction dropped, is its fixed-point form.
struct FixedScale {
  double gradient = 1;
  double hessian = 1;
};

struct SplitRules {
  Rules rules = Rules::xgboost;
  double gradient_unit = 1;
  double hessian_unit = 1;
  double l1 = 0;
  double l2 = 0;
  double max_step = 0;
  double gain_to_beat = 0;
  std::int64_t least_hessian = 1;  ///< Of a child, in fixed point.
  std::int64_t least_rows = 0;
  /// A node with less is not searched. scikit-learn decides by the rows alone, and draws as it
  /// goes.
  std::int64_t least_searched_hessian = 0;
  std::int32_t one_hot_below = 0;
  std::int32_t max_split_categories = 0;

  [[nodiscard]] HASTEN_SHARED double gradient(const Sums& sums) const {
    return static_cast<double>(sums.gradient) * gradient_unit;
  }
  [[nodiscard]] HASTEN_SHARED double hessian(const Sums& sums) const {
    return static_cast<double>(sums.hessian) * hessian_unit;
  }
  [[nodiscard]] HASTEN_SHARED bool allows(const Sums& child) const {
    return child.hessian >= least_hessian && child.rows >= least_rows;
  }
};

/// What monotone constraints leave of a node's range of values.
struct ValueRange {
  double lower = -__builtin_inf();
  double upper = __builtin_inf();
};

inline constexpr double scikit_learn_guard = 1e-15;  ///< It adds this to every denominator.

HASTEN_SHARED double node_value(const SplitRules& rules, const Sums& sums, ValueRange range) {
  const double gradient = rules.gradient(sums);
  const double curvature = rules.hessian(sums) + rules.l2;
  double value = 0;
  if (rules.rules == Rules::scikit_learn) {
    value = -gradient / (curvature + scikit_learn_guard);
  } else if (sums.hessian >= rules.least_hessian) {
    value = (at_most(at_least(gradient, -rules.l1), rules.l1) - gradient) / curvature;
    if (rules.max_step > 0) value = at_most(at_least(value, -rules.max_step), rules.max_step);
  }
  return at_most(at_least(value, range.lower), range.upper);
}

/// Twice what a node's loss falls by at `value`. scikit-learn's form is that only at the optimum.
HASTEN_SHARED double node_score(const SplitRules& rules, const Sums& sums, double value) {
  if (rules.rules == Rules::scikit_learn) return -rules.gradient(sums) * value;
  return -(2 * rules.gradient(sums) * value + (rules.hessian(sums) + rules.l2) * value * value +
           2 * rules.l1 * absolute(value));
}

/// The node whose splits are being weighed.
struct Parent {
  Sums sums;
  ValueRange range;
  double score = 0;
};

inline constexpr double no_gain = -1;

HASTEN_SHARED double split_gain(const SplitRules& rules, const Parent& parent, const Sums& left,
                                int monotone) {
  const Sums right = parent.sums - left;
  if (!rules.allows(left) || !rules.allows(right)) return no_gain;
  const double left_value = node_value(rules, left, parent.range);
  const double right_value = node_value(rules, right, parent.range);
  if (monotone * (left_value - right_value) > 0) return no_gain;
  const double left_score = node_score(rules, left, left_value);
  const double right_score = node_score(rules, right, right_value);
  // Ties fall by the order of these additions.
  const double gain = rules.rules == Rules::scikit_learn
                          ? (left_score - parent.score) + right_score
                          : (left_score + right_score) - parent.score;
  return gain > rules.gain_to_beat ? gain : no_gain;
}

struct Split {
  double gain = no_gain;
  Sums left{};
  std::int32_t feature = 0;
  std::int32_t bin = 0;  ///< The last that goes left, for a numerical feature.
  std::int8_t monotone = 0;
  bool missing_left = false;

  [[nodiscard]] HASTEN_SHARED bool exists() const { return gain != no_gain; }
  /// The lowest feature wins a tie. Within a feature, the candidate that was weighed first does.
  [[nodiscard]] HASTEN_SHARED bool loses_to(double other_gain, std::int32_t other_feature) const {
    return other_gain > gain || (other_gain == gain && other_feature < feature);
  }
};

}  // namespace hasten
