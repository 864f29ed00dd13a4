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

/// A condition as a mask. GCC turns many choices on the same few conditions into branches, and then
/// does not vectorise.
struct Choice {
  std::uint64_t mask;

  static HASTEN_SHARED Choice of(bool condition) { return {0 - std::uint64_t{condition}}; }

  template <class Real>
  HASTEN_SHARED Real operator()(Real if_so, std::type_identity_t<Real> otherwise) const {
    return bits_as<Real>((bits_as<std::uint64_t>(if_so) & mask) |
                         (bits_as<std::uint64_t>(otherwise) & ~mask));
  }
};

/// A row's bounds as values of the noise, and the distribution between them.
template <Noise Kind, class Real>
struct NoiseInterval {
  Choice if_exact;
  Choice if_lower;  ///< Whether it has such a bound.
  Choice if_upper;
  Real from;  ///< Zero if it has none.
  Real to;
  NoisePoint<Real> low;
  NoisePoint<Real> high;

  HASTEN_SHARED NoiseInterval(Real score, Real lower, Real upper, Real inverse_scale)
      : if_exact(Choice::of(lower == upper)),
        if_lower(Choice::of(lower > 0)),
        if_upper(Choice::of(upper < 1e300)),
        from(if_lower((logarithm(lower) - score) * inverse_scale, 0.0)),
        to(if_upper((logarithm(upper) - score) * inverse_scale, 0.0)),
        low(bounded(if_lower, from, 0.0)),
        high(bounded(if_upper, to, 1.0)) {}

  [[nodiscard]] HASTEN_SHARED Real chance() const { return high.below - low.below; }

 private:
  static HASTEN_SHARED NoisePoint<Real> bounded(Choice if_bound, Real z, Real below_otherwise) {
    const NoisePoint<Real> point = noise_at<Kind>(z);
    return {if_bound(point.below, below_otherwise), if_bound(point.density, 0.0),
            if_bound(point.slope, 0.0)};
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
  const Choice if_low = Choice::of(at_least(row.from, row.to) > 0);
  const Choice if_near = Choice::of(row.chance() > 1e-300);
  const Real inverse = 1 / if_near(row.chance(), 1.0);
  const Real ratio = (row.high.density - row.low.density) * inverse;
  const Real curvature = ratio * ratio - (row.high.slope - row.low.slope) * inverse;
  const Real far_gradient =
      if_low(row.if_lower(too_low.gradient, zero), row.if_upper(too_high.gradient, zero));
  const Real far_hessian =
      if_low(row.if_lower(too_low.hessian, zero), row.if_upper(too_high.hessian, zero));
  const Real gradient = row.if_exact(exact.gradient, if_near(ratio * unit, far_gradient));
  const Real hessian = row.if_exact(exact.hessian, if_near(curvature * square, far_hessian));
  return {static_cast<float>(at_most(at_least(gradient, -most), most)),
          static_cast<float>(at_most(at_least(hessian, 1e-16), most))};
}

/// A row's term of `aft_nloglik`.
template <Noise Kind, class Real>
HASTEN_SHARED Real failure_time_loss(float score, float lower, float upper, Real inverse_scale) {
  const NoiseInterval<Kind, Real> row(score, lower, upper, inverse_scale);
  const Real density = row.low.density * inverse_scale / Real(lower);
  return -logarithm(at_least(row.if_exact(density, row.chance()), 1e-12));
}

/// A row's term of `interval_regression_accuracy`.
template <class Real>
HASTEN_SHARED Real is_within_bounds(float score, float lower, float upper) {
  const Real time = exponential(Real(score));
  return ((time >= Real(lower)) & (time <= Real(upper))) ? Real(1.0) : Real(0.0);
}

/// Calls function<Kind>().
template <class Function>
HASTEN_SHARED void with_noise(Noise noise, const Function& function) {
  if (noise == Noise::normal) return function.template operator()<Noise::normal>();
  if (noise == Noise::logistic) return function.template operator()<Noise::logistic>();
  function.template operator()<Noise::extreme>();
}

}  // namespace hasten
