// The accelerated failure time model (Barnwal, Cho and Hocking, 2020): the logarithm of a time is
// the score plus scaled noise, and is known exactly or between two bounds. Nothing branches, so
// loops over rows vectorise.
#pragma once

#include "kernels/boosting/losses.hpp"

namespace hasten {

/// The noise's distribution at one point.
template <class Real>
struct NoisePoint {
  Real below;  ///< The chance of less.
  Real density;
  Real slope;  ///< Of the density.
};

/// erfc(z / √2) exp(z² / 2) for z from 0 to 8.6, to 3e-14: a least-squares fit at Chebyshev's
/// points.
template <class Real>
HASTEN_SHARED Real scaled_normal_tails(Real z) {
  const Real t = (z - 4) / (z + 4);
  const Real t2 = t * t;
  const Real t4 = t2 * t2;
  const Real first = (0.18882128260393374 + t * -0.34079544309685217) +
                     t2 * (0.24875851067998686 + t * -0.14341481468313083);
  const Real second = (0.06172960812239355 + t * -0.016984190745261776) +
                      t2 * (0.001015126384871567 + t * 0.0012776263783412611);
  const Real third = (-0.0003743948452515323 + t * -9.112877731272002e-05) +
                     t2 * (5.7432496221576973e-05 + t * 9.516812634769067e-06);
  const Real fourth = (-8.733773384408885e-06 + t * -2.4348351528297416e-06) +
                      t2 * (5.253855234153465e-07 + t * 2.2600105340399233e-07);
  return (first + t4 * second) + t4 * t4 * (third + t4 * fourth);
}

/// A chance near 0 or 1 is rounded where XGBoost rounds it. With its default intercept, the first
/// rounds often lie so far out in a tail that this decides their gradients.
template <Noise Kind, class Real>
HASTEN_SHARED NoisePoint<Real> noise_at(Real z) {
  if constexpr (Kind == Noise::normal) {
    const Real bell = exponential(-0.5 * z * z);
    const Real inside = 1 - bell * scaled_normal_tails(at_most(absolute(z), 8.6));
    const Real density = bell * 0.3989422804014327;
    return {0.5 * (1 + (z < 0 ? -inside : inside)), density, -z * density};
  } else if constexpr (Kind == Noise::logistic) {
    const Real odds = exponential(at_most(z, 300.0));
    const Real below = odds / (1 + odds);
    const Real above = 1 / (1 + odds);
    return {below, below * above, below * above * (above - below)};
  } else {
    const Real hazard = exponential(at_most(z, 6.5));
    const Real above = exponential(-hazard);
    return {1 - above, hazard * above, (1 - hazard) * hazard * above};
  }
}

/// A row's bounds as values of the noise, and the distribution between them.
template <Noise Kind, class Real>
struct NoiseInterval {
  bool is_exact;
  bool has_lower;
  bool has_upper;
  Real from;  ///< Zero if there is no such bound.
  Real to;
  NoisePoint<Real> low;
  NoisePoint<Real> high;

  HASTEN_SHARED NoiseInterval(float score, float lower, float upper, Real inverse_scale)
      : is_exact(lower == upper),
        has_lower(lower > 0),
        has_upper(upper <= 0x1.fffffep127F),
        from(or_else(has_lower, (logarithm(Real(lower)) - Real(score)) * inverse_scale, 0.0)),
        to(or_else(has_upper, (logarithm(Real(upper)) - Real(score)) * inverse_scale, 0.0)),
        low(bounded(has_lower, from, 0.0)),
        high(bounded(has_upper, to, 1.0)) {}

  [[nodiscard]] HASTEN_SHARED Real chance() const { return high.below - low.below; }

 private:
  static HASTEN_SHARED Real or_else(bool condition, Real value, Real other) {
    return condition ? value : other;
  }
  static HASTEN_SHARED NoisePoint<Real> bounded(bool has_bound, Real z, Real below_otherwise) {
    const NoisePoint<Real> point = noise_at<Kind>(z);
    return {or_else(has_bound, point.below, below_otherwise),
            or_else(has_bound, point.density, 0.0), or_else(has_bound, point.slope, 0.0)};
  }
};

/// Both are clipped to XGBoost's ranges.
template <Noise Kind, class Real>
HASTEN_SHARED GradientPair failure_time_derivatives(float score, float lower, float upper,
                                                    Real inverse_scale) {
  constexpr Real most = 15.0;
  constexpr Real zero = 0.0;
  const NoiseInterval<Kind, Real> row(score, lower, upper, inverse_scale);
  const Real unit = inverse_scale;
  const Real square = unit * unit;

  // For an exact time; and the limits for a score infinitely far below or above the bounds.
  Derivatives<Real> exact{-row.from * unit, square};
  Derivatives<Real> too_low{-most, square};
  Derivatives<Real> too_high{most, square};
  if constexpr (Kind == Noise::logistic) {
    exact = {(1 - 2 * row.low.below) * unit, 2 * row.low.density * square};
    too_low = {-unit, zero};
    too_high = {unit, zero};
  } else if constexpr (Kind == Noise::extreme) {
    const Real hazard = exponential(at_most(row.from, 300.0));
    exact = {(1 - hazard) * unit, hazard * square};
    too_low = {-most, most};
    too_high = {unit, zero};
  }
  const bool is_low = (row.from > 0) | (row.to > 0);
  const bool is_wrong = (is_low & row.has_lower) | (!is_low & row.has_upper);
  const Real far_gradient = is_low ? too_low.gradient : too_high.gradient;
  const Real far_hessian = is_low ? too_low.hessian : too_high.hessian;

  const bool is_far = !(row.chance() > 1e-300);
  const Real inverse = 1 / at_least(row.chance(), 1e-300);
  const Real ratio = (row.high.density - row.low.density) * inverse;
  Real gradient = ratio * unit;
  Real hessian = (ratio * ratio - (row.high.slope - row.low.slope) * inverse) * square;
  gradient = is_far ? (is_wrong ? far_gradient : zero) : gradient;
  hessian = is_far ? (is_wrong ? far_hessian : zero) : hessian;
  gradient = row.is_exact ? exact.gradient : gradient;
  hessian = row.is_exact ? exact.hessian : hessian;
  return {static_cast<float>(at_most(at_least(gradient, -most), most)),
          static_cast<float>(at_most(at_least(hessian, 1e-16), most))};
}

/// A row's term of `aft_nloglik`.
template <Noise Kind, class Real>
HASTEN_SHARED Real failure_time_loss(float score, float lower, float upper, Real inverse_scale) {
  const NoiseInterval<Kind, Real> row(score, lower, upper, inverse_scale);
  const Real density = row.low.density * inverse_scale / Real(lower);
  return -logarithm(at_least(row.is_exact ? density : row.chance(), 1e-12));
}

/// A row's term of `interval_regression_accuracy`.
template <class Real>
HASTEN_SHARED Real is_within_bounds(float score, float lower, float upper) {
  const Real time = exponential(Real(score));
  return (time >= Real(lower)) & (time <= Real(upper)) ? Real(1.0) : Real(0.0);
}

/// Calls function<Kind>().
template <class Function>
HASTEN_SHARED void with_noise(Noise noise, const Function& function) {
  if (noise == Noise::normal) return function.template operator()<Noise::normal>();
  if (noise == Noise::logistic) return function.template operator()<Noise::logistic>();
  function.template operator()<Noise::extreme>();
}

}  // namespace hasten
