// Functions that give the same bits on every instruction set and device, which the system's do not.
// They use plain arithmetic and no branches, so loops over them vectorise.
//
// In shared code, `Real` is `double`, or `EmulatedDouble` on a device that has no float64.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/shared.hpp"

namespace hasten {

template <class T>
HASTEN_SHARED T at_least(T value, std::type_identity_t<T> low) {
  return value < low ? low : value;
}

template <class T>
HASTEN_SHARED T at_most(T value, std::type_identity_t<T> high) {
  return value > high ? high : value;
}

template <class T>
HASTEN_SHARED T absolute(T value) {
  return value < 0 ? -value : value;
}

HASTEN_SHARED double root_of(double value) { return __builtin_sqrt(value); }

/// Within about one unit in the last place. It stays within the type's normal numbers.
template <class T>
HASTEN_SHARED T exponential(T x) {
  constexpr bool single = sizeof(T) == 4;
  using Bits = std::conditional_t<single, std::uint32_t, std::uint64_t>;
  constexpr T rounder = single ? 0x1.8p23 : 0x1.8p52;
  x = at_most(at_least(x, single ? -87.0 : -708.0), single ? 88.0 : 709.0);
  const T shifted = x * T(1.4426950408889634) + rounder;
  const T n = shifted - rounder;
  // The first part of ln 2 is short enough for its product with n to be exact.
  constexpr T ln2_high = single ? 0x1.62e4p-1 : 0x1.62e42feep-1;
  constexpr T ln2_low = single ? 0x1.7f7d1cf79abcap-20 : 0x1.a39ef35793c76p-33;
  const T r = (x - n * ln2_high) - n * ln2_low;
  const T r2 = r * r;
  const T r4 = r2 * r2;
  T tail = T(1. / 720) + r * T(1. / 5040);
  if constexpr (!single) {
    tail +=
        r2 * (1. / 40320 + r * (1. / 362880)) +
        r4 * ((1. / 3628800 + r * (1. / 39916800)) + r2 * (1. / 479001600 + r * (1. / 6227020800)));
  }
  const T series = (T(0.5) + r * T(1. / 6)) + r2 * (T(1. / 24) + r * T(1. / 120)) + r4 * tail;
  const Bits power = (bits_as<Bits>(shifted) + (single ? 127 : 1023)) << (single ? 23 : 52);
  return (1 + (r + r2 * series)) * bits_as<T>(power);
}

/// Of a positive, normal number, within about one unit in the last place; NaN of any other.
template <class Real>
HASTEN_SHARED Real logarithm(Real x) {
  constexpr std::uint64_t root_half = 0x3fe6a09e667f3bcd;
  constexpr std::uint64_t one = 0x3ff0000000000000;
  const auto bits = bits_as<std::uint64_t>(x);
  const std::uint64_t biased = (bits + (one - root_half)) >> 52;
  const Real n = bits_as<Real>(biased | 0x4330000000000000) - (0x1p52 + 1023);
  const Real f = bits_as<Real>(bits - (biased << 52) + one) - 1;
  // log(1 + f) = 2 atanh(s), and 2s = f - sf.
  const Real s = f / (2 + f);
  const Real z = s * s;
  const Real z2 = z * z;
  const Real z4 = z2 * z2;
  const Real low = (2. / 3 + z * (2. / 5)) + z2 * (2. / 7 + z * (2. / 9));
  const Real middle = (2. / 11 + z * (2. / 13)) + z2 * (2. / 15 + z * (2. / 17));
  const Real series = z * (low + z4 * (middle + z4 * (2. / 19 + z * (2. / 21))));
  const Real result = n * 0x1.62e42feep-1 + (f - (s * (f - series) - n * 0x1.a39ef35793c76p-33));
  return x > 0 ? result : Real(__builtin_nan(""));
}

/// log(1 + x), accurate for small x too.
template <class Real>
HASTEN_SHARED Real log_one_plus(Real x) {
  const Real sum = 1 + x;
  return logarithm(sum) + (x - (sum - 1)) / sum;
}

/// log(x!) for x >= 0, by Stirling's series at x + 8, to about 1e-11.
HASTEN_SHARED double log_factorial(double x) {
  const double z = x + 9;
  const double w = 1 / (z * z);
  const double series = (1. / 12 - w * (1. / 360 - w * (1. / 1260 - w * (1. / 1680)))) / z;
  double rising = 1;
  for (int k = 1; k < 9; ++k) rising *= (x + k) / z;
  return (z - 8.5) * logarithm(z) - z + 0.9189385332046727 + series - logarithm(rising);
}

/// A random word that depends on `key` and `index` alone. The mixing is SplitMix64's.
HASTEN_SHARED std::uint64_t keyed_word(std::uint64_t key, std::uint64_t index) {
  std::uint64_t word = key + (index + 1) * 0x9e3779b97f4a7c15;
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

/// Between 0 and 1, and neither.
template <class Real = double>
HASTEN_SHARED Real keyed_uniform(std::uint64_t key, std::uint64_t index) {
  return bits_as<Real>(keyed_word(key, index) >> 12 | 0x3ff0000000000000) - (1 - 0x1p-53);
}

}  // namespace hasten
