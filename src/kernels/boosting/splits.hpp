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

template <class Real>
struct BasicSplitRules {
  Rules rules = Rules::xgboost;
  Real gradient_unit = 1.0;
  Real hessian_unit = 1.0;
  Real l1 = 0.0;
  Real l2 = 0.0;
  Real max_step = 0.0;
  Real gain_to_beat = 0.0;
  std::int64_t least_hessian = 1;  ///< Of a child, in fixed point.
  std::int64_t least_rows = 0;
  /// A node with less is not searched. scikit-learn decides by the rows alone, and draws as it
  /// goes.
  std::int64_t least_searched_hessian = 0;
  std::int32_t one_hot_below = 0;
  std::int32_t max_split_categories = 0;

  [[nodiscard]] HASTEN_SHARED Real gradient(const Sums& sums) const {
    return static_cast<Real>(sums.gradient) * gradient_unit;
  }
  [[nodiscard]] HASTEN_SHARED Real hessian(const Sums& sums) const {
    return static_cast<Real>(sums.hessian) * hessian_unit;
  }
  [[nodiscard]] HASTEN_SHARED bool allows(const Sums& child) const {
    return child.hessian >= least_hessian && child.rows >= least_rows;
  }
};

/// What monotone constraints leave of a node's range of values.
template <class Real>
struct BasicValueRange {
  Real lower = -__builtin_inf();
  Real upper = __builtin_inf();
};

inline constexpr double scikit_learn_guard = 1e-15;  ///< It adds this to every denominator.

template <class Real>
HASTEN_SHARED Real node_value(const BasicSplitRules<Real>& rules, const Sums& sums,
                              BasicValueRange<Real> range) {
  const Real gradient = rules.gradient(sums);
  const Real curvature = rules.hessian(sums) + rules.l2;
  Real value = 0.0;
  if (rules.rules == Rules::scikit_learn) {
    value = -gradient / (curvature + scikit_learn_guard);
  } else if (sums.hessian >= rules.least_hessian) {
    value = (at_most(at_least(gradient, -rules.l1), rules.l1) - gradient) / curvature;
    if (rules.max_step > 0) value = at_most(at_least(value, -rules.max_step), rules.max_step);
  }
  return at_most(at_least(value, range.lower), range.upper);
}

/// Twice what a node's loss falls by at `value`. scikit-learn's form is that only at the optimum.
template <class Real>
HASTEN_SHARED Real node_score(const BasicSplitRules<Real>& rules, const Sums& sums, Real value) {
  if (rules.rules == Rules::scikit_learn) return -rules.gradient(sums) * value;
  return -(2 * rules.gradient(sums) * value + (rules.hessian(sums) + rules.l2) * value * value +
           2 * rules.l1 * absolute(value));
}

/// The node whose splits are being weighed.
template <class Real>
struct BasicParent {
  Sums sums;
  BasicValueRange<Real> range;
  Real score = 0.0;
};

inline constexpr double no_gain = -1;
/// Under scikit-learn's rules, a category with fewer rows, going by its hessian, stays on the
/// right.
inline constexpr double least_category_support = 10;

template <class Real>
HASTEN_SHARED Real split_gain(const BasicSplitRules<Real>& rules, const BasicParent<Real>& parent,
                              const Sums& left, int monotone) {
  const Sums right = parent.sums - left;
  if (!rules.allows(left) || !rules.allows(right)) return no_gain;
  const Real left_value = node_value(rules, left, parent.range);
  const Real right_value = node_value(rules, right, parent.range);
  if (monotone > 0 ? left_value > right_value : monotone < 0 && left_value < right_value)
    return no_gain;
  const Real left_score = node_score(rules, left, left_value);
  const Real right_score = node_score(rules, right, right_value);
  // Ties fall by the order of these additions.
  const Real gain = rules.rules == Rules::scikit_learn ? (left_score - parent.score) + right_score
                                                       : (left_score + right_score) - parent.score;
  return gain > rules.gain_to_beat ? gain : Real(no_gain);
}

/// Where a category comes in the order that the best partition cuts.
template <class Real>
HASTEN_SHARED Real category_order(const BasicSplitRules<Real>& rules, const Sums& sums) {
  return rules.rules == Rules::xgboost
             ? node_value(rules, sums, {})
             : rules.gradient(sums) / (rules.hessian(sums) + least_category_support);
}

template <class Real>
struct BasicSplit {
  Real gain = no_gain;
  Sums left{};
  std::int32_t feature = 0;
  std::int32_t bin = 0;  ///< The last that goes left, for a numerical feature.
  std::int8_t monotone = 0;
  bool missing_left = false;

  [[nodiscard]] HASTEN_SHARED bool exists() const { return gain != no_gain; }
  /// The lowest feature wins a tie. Within a feature, the candidate that was weighed first does.
  [[nodiscard]] HASTEN_SHARED bool loses_to(Real other_gain, std::int32_t other_feature) const {
    return other_gain > gain || (other_gain == gain && other_feature < feature);
  }
};

using SplitRules = BasicSplitRules<double>;
using ValueRange = BasicValueRange<double>;
using Parent = BasicParent<double>;
using Split = BasicSplit<double>;

}  // namespace hasten
