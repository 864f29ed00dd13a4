#pragma once

#include "kernels/elementary.hpp"

namespace hasten {

/// Where gamma times a vector's squared length is beyond this, products lose the digits of its
/// short distances that a prediction needs.
inline constexpr double far_exponent = 1e4;
inline constexpr double negligible_kernel_value = 1e-20;

/// Zero where the value would be subnormal, and slow to multiply. NaN stays.
template <class T>
HASTEN_SHARED T radial_value(T gamma, T squared_distance) {
  const T exponent = gamma * at_least(squared_distance, 0);
  return exponent > T(sizeof(T) == 4 ? 80 : 700) ? T(0) : exponential(-exponent);
}

template <class T>
HASTEN_SHARED T hyperbolic_tangent(T x) {
  const T square = x * x;
  const T series = x + x * square * (T(-1. / 3) + square * (T(2. / 15) - square * T(17. / 315)));
  return square < T(1e-4) ? series : 1 - 2 / (exponential(2 * x) + 1);
}

/// T may be a vector.
template <class T>
HASTEN_SHARED T integer_power(T base, int exponent) {
  T power = T{} + 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) power *= base;
  }
  return power;
}

}  // namespace hasten
