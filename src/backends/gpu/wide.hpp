// The type of long sums: `double`, or on a device without it a pair of floats, which has about 14
// digits and float32's range (Dekker, 1971). Kernels that sum are templates on one or the other.
#pragma once

#include <type_traits>

#include "shim.hpp"

namespace hasten::gpu {

struct Pair {
  float high;
  float low;
};

/// For |a| >= |b|.
HASTEN_SHARED Pair ordered_sum(float a, float b) {
  const float sum = a + b;
  return {sum, b - (sum - a)};
}

HASTEN_SHARED Pair exact_sum(float a, float b) {
  const float sum = a + b;
  const float taken = sum - a;
  return {sum, (a - (sum - taken)) + (b - taken)};
}

HASTEN_SHARED Pair operator+(Pair a, Pair b) {
  const Pair high = exact_sum(a.high, b.high);
  const Pair low = exact_sum(a.low, b.low);
  const Pair partial = ordered_sum(high.high, high.low + low.high);
  return ordered_sum(partial.high, partial.low + low.low);
}

HASTEN_SHARED Pair operator-(Pair a, Pair b) { return a + Pair{-b.high, -b.low}; }

HASTEN_DEVICE Pair operator*(Pair a, Pair b) {
  const float product = a.high * b.high;
  return ordered_sum(product,
                     math::fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high));
}

HASTEN_DEVICE Pair operator/(Pair a, Pair b) {
  const float first = a.high / b.high;
  return ordered_sum(first, (a - b * Pair{first, 0}).high / b.high);
}

HASTEN_SHARED bool operator<(Pair a, Pair b) {
  return a.high < b.high || (a.high == b.high && a.low < b.low);
}

template <class T>
inline constexpr bool is_pair = std::is_same_v<T, Pair>;

/// From a float, or from its own type.
template <class T, class From>
HASTEN_SHARED T widen(From value) {
  if constexpr (is_pair<T> && !is_pair<From>)
    return Pair{value, 0};
  else
    return static_cast<T>(value);
}

/// The value, or the part of a pair that tells its sign and class.
template <class T>
HASTEN_SHARED auto leading(T value) {
  if constexpr (is_pair<T>)
    return value.high;
  else
    return value;
}

template <class T>
HASTEN_DEVICE bool is_nan(T value) {
  return math::isnan(leading(value));
}
template <class T>
HASTEN_DEVICE bool is_infinite(T value) {
  return math::isinf(leading(value));
}
template <class T>
HASTEN_DEVICE bool is_finite(T value) {
  return !is_nan(value) && !is_infinite(value);
}

template <class T>
HASTEN_DEVICE T magnitude(T value) {
  if constexpr (is_pair<T>)
    return value.high < 0 ? Pair{-value.high, -value.low} : value;
  else
    return math::fabs(value);
}

template <class T>
HASTEN_DEVICE T multiply_add(T a, T b, T c) {
  if constexpr (is_pair<T>)
    return a * b + c;
  else
    return math::fma(a, b, c);
}

template <class T>
HASTEN_DEVICE T square_root(T value) {
  if constexpr (is_pair<T>) {
    const Pair first{math::sqrt(value.high), 0};
    return first.high > 0 ? ordered_sum(first.high, (value - first * first).high / (2 * first.high))
                          : first;
  } else {
    return math::sqrt(value);
  }
}

template <class T>
HASTEN_DEVICE T shuffle_xor(const Item& item, T value, int mask) {
  if constexpr (is_pair<T>)
    return Pair{item.shuffle_xor(value.high, mask), item.shuffle_xor(value.low, mask)};
  else
    return item.shuffle_xor(value, mask);
}

/// Reads a float64 with integer arithmetic.
HASTEN_DEVICE Pair pair_from_bits(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023;
  const std::uint64_t digits = (bits & ((std::uint64_t{1} << 52) - 1)) | std::uint64_t{1} << 52;
  const float sign = bits >> 63 != 0 ? -1.0F : 1.0F;
  return ordered_sum(sign * math::ldexp(static_cast<float>(digits >> 29), exponent - 23),
                     sign * math::ldexp(static_cast<float>(digits & 0x1fffffff), exponent - 52));
}

HASTEN_DEVICE std::uint64_t bits_from_pair(Pair value) {
  if (!is_finite(value)) return std::uint64_t{0x7ff8} << 48;
  if (value.high == 0) return 0;
  const std::uint64_t sign = value.high < 0 ? std::uint64_t{1} << 63 : 0;
  value = magnitude(value);
  int exponent = 0;
  math::frexp(value.high, &exponent);
  std::int64_t digits = static_cast<std::int64_t>(math::ldexp(value.high, 53 - exponent)) +
                        static_cast<std::int64_t>(math::ldexp(value.low, 53 - exponent));
  if (digits < std::int64_t{1} << 52) {
    digits *= 2;
    --exponent;
  }
  // The leading digit carries into the exponent.
  return sign |
         ((static_cast<std::uint64_t>(exponent + 1021) << 52) + static_cast<std::uint64_t>(digits));
}

// On the host.

template <class T>
T from_double(double value) {
  if constexpr (is_pair<T>) {
    const auto high = static_cast<float>(value);
    return {high, high - high == 0 ? static_cast<float>(value - high) : 0};
  } else {
    return static_cast<T>(value);
  }
}

inline double to_double(double value) { return value; }
inline double to_double(Pair value) { return static_cast<double>(value.high) + value.low; }

}  // namespace hasten::gpu
