// IEEE 754 float64 in integer arithmetic, rounded to nearest. Trees are chosen by comparing gains,
// and with this a device that has no float64 still chooses the host's.
//
// It has the bits of a double, so structures of either kind can be copied as bytes.
#pragma once

#include <concepts>
#include <cstdint>

#include "kernels/shared.hpp"

namespace hasten {
namespace ieee {

using Bits = std::uint64_t;

/// A finite value is digits * 2^exponent. Unless it is zero, its highest digit is bit 52.
struct Parts {
  bool negative;
  int exponent;
  Bits digits;
};

template <int Fraction, int Width>
struct Format {
  static constexpr Bits sign = Bits{1} << (Width - 1);
  static constexpr Bits unit = Bits{1} << Fraction;
  static constexpr Bits infinity = sign - unit;
  static constexpr Bits nan = infinity | unit / 2;
  static constexpr int least_exponent = 2 - (1 << (Width - Fraction - 2)) - Fraction;

  static HASTEN_SHARED Bits size(Bits bits) { return bits & (sign - 1); }

  static HASTEN_SHARED Parts unpack(Bits bits) {
    const int field = static_cast<int>(size(bits) >> Fraction);
    const Bits digits = (bits & (unit - 1)) | (field > 0 ? unit : 0);
    const int shift = leading_zeros(digits | 1) - 11;
    return {bits >= sign, least_exponent + (field > 0 ? field - 1 : 0) - shift, digits << shift};
  }

  /// Rounds digits * 2^exponent. If digits were lost on the way here, the lowest must be set.
  static HASTEN_SHARED Bits pack(bool negative, int exponent, Bits digits) {
    const Bits own_sign = negative ? sign : 0;
    if (digits == 0) return own_sign;
    const int zeros = leading_zeros(digits);
    digits <<= zeros;
    int field = exponent - zeros + (63 - Fraction) - least_exponent;
    int dropped = 63 - Fraction;
    if (field < 0) dropped -= field, field = 0;
    if (dropped > 64) return own_sign;
    if (field >= static_cast<int>(infinity >> Fraction) - 1) return own_sign | infinity;
    const Bits kept = digits >> 1 >> (dropped - 1);
    const bool rounds_up = (digits << (64 - dropped) | (kept & 1)) > Bits{1} << 63;
    // The highest digit, and a carry from rounding, both go into the exponent's field.
    return own_sign | (static_cast<Bits>(field) * unit + kept + (rounds_up ? 1 : 0));
  }
};

using Single = Format<23, 32>;
using Double = Format<52, 64>;

template <class From, class To>
HASTEN_SHARED Bits convert(Bits bits) {
  if (From::size(bits) > From::infinity) return To::nan;
  if (From::size(bits) == From::infinity) return To::infinity | (bits >= From::sign ? To::sign : 0);
  const Parts parts = From::unpack(bits);
  return To::pack(parts.negative, parts.exponent, parts.digits);
}

// Inlined, these would make a kernel many times longer to compile.

HASTEN_SHARED_CALL Bits add(Bits a, Bits b) {
  const Bits larger = Double::size(a) < Double::size(b) ? b : a;
  const Bits smaller = a ^ b ^ larger;
  if (Double::size(larger) >= Double::infinity)
    return (a ^ b) == Double::sign ? Double::nan : larger;
  if (Double::size(smaller) == 0) return Double::size(larger) == 0 ? a & b : larger;
  const Parts x = Double::unpack(larger);
  const Parts y = Double::unpack(smaller);
  const int gap = x.exponent - y.exponent < 63 ? x.exponent - y.exponent : 63;
  const Bits shifted = y.digits << 10 >> gap;
  const Bits term = shifted | (shifted << gap != y.digits << 10 ? 1 : 0);
  const Bits sum = x.negative == y.negative ? (x.digits << 10) + term : (x.digits << 10) - term;
  return Double::pack(x.negative && sum != 0, x.exponent - 10, sum);
}

HASTEN_SHARED_CALL Bits multiply(Bits a, Bits b) {
  const Bits sign = (a ^ b) & Double::sign;
  const Bits larger = Double::size(Double::size(a) < Double::size(b) ? b : a);
  if (larger >= Double::infinity)
    return Double::size(a) == 0 || Double::size(b) == 0 ? Double::nan : sign | larger;
  const Parts x = Double::unpack(a);
  const Parts y = Double::unpack(b);
  constexpr Bits half = 0xffffffff;
  const Bits low = (x.digits & half) * (y.digits & half);
  const Bits middle =
      (x.digits >> 32) * (y.digits & half) + (x.digits & half) * (y.digits >> 32) + (low >> 32);
  const Bits high = ((x.digits >> 32) * (y.digits >> 32) << 20) + (middle >> 12);
  const bool inexact = ((middle & 0xfff) | (low & half)) != 0;
  return Double::pack(sign != 0, x.exponent + y.exponent + 44, high | (inexact ? 1 : 0));
}

HASTEN_SHARED_CALL Bits divide(Bits a, Bits b) {
  const Bits sign = (a ^ b) & Double::sign;
  const Bits above = Double::size(a);
  const Bits below = Double::size(b);
  if (above > Double::infinity || below > Double::infinity) return Double::nan;
  if (above == Double::infinity || below == 0)
    return above == below ? Double::nan : sign | Double::infinity;
  if (below == Double::infinity) return sign;
  const Parts x = Double::unpack(a);
  const Parts y = Double::unpack(b);
  // Each step estimates 19 digits of the quotient from the leading ones, at most one too few.
  const Bits reciprocal = (Bits{1} << 62) / ((y.digits >> 22) + 1);
  Bits rest = x.digits;
  Bits quotient = 0;
  for (int step = 0; step < 3; ++step) {
    const Bits part = (rest >> 24) * reciprocal >> 41;
    rest = (rest << 19) - part * y.digits;
    const bool short_by_one = rest >= y.digits;
    rest -= short_by_one ? y.digits : 0;
    quotient = (quotient << 19) + part + (short_by_one ? 1 : 0);
  }
  return Double::pack(sign != 0, x.exponent - y.exponent - 57, quotient | (rest != 0 ? 1 : 0));
}

HASTEN_SHARED_CALL Bits root(Bits a) {
  if (Double::size(a) == 0 || a == Double::infinity) return a;
  if (a > Double::infinity) return Double::nan;
  const Parts x = Double::unpack(a);
  const int odd = x.exponent & 1;
  Bits waiting = x.digits << (10 + odd);
  Bits rest = 0;
  Bits found = 0;
  for (int step = 0; step < 56; ++step, waiting <<= 2) {
    rest = rest << 2 | waiting >> 62;
    const bool fits = rest > found << 2;
    rest -= fits ? (found << 2) + 1 : 0;
    found = found << 1 | (fits ? 1 : 0);
  }
  return Double::pack(false, (x.exponent - odd - 58) / 2, found | (rest != 0 ? 1 : 0));
}

}  // namespace ieee

class EmulatedDouble {
  using Self = EmulatedDouble;
  using Format = ieee::Double;

 public:
  EmulatedDouble() = default;
  // NOLINTBEGIN(google-explicit-constructor): it converts as a double does
  /// Only constants, so that no float64 operation can reach a kernel.
  consteval EmulatedDouble(double value) : bits_(__builtin_bit_cast(ieee::Bits, value)) {}
  HASTEN_SHARED EmulatedDouble(float value)
      : bits_(ieee::convert<ieee::Single, Format>(bits_as<std::uint32_t>(value))) {}
  template <std::signed_integral Whole>
  HASTEN_SHARED EmulatedDouble(Whole value)
      : bits_(Format::pack(value < 0, 0, value < 0 ? -ieee::Bits(value) : ieee::Bits(value))) {}
  // NOLINTEND(google-explicit-constructor)

  HASTEN_SHARED explicit operator float() const {
    return bits_as<float>(static_cast<std::uint32_t>(ieee::convert<Format, ieee::Single>(bits_)));
  }

  /// Drops the fraction of a value that is within range.
  HASTEN_SHARED explicit operator std::int64_t() const {
    const auto [negative, exponent, digits] = Format::unpack(bits_);
    if (exponent <= -64 || exponent > 10) return 0;
    const auto size =
        static_cast<std::int64_t>(exponent < 0 ? digits >> -exponent : digits << exponent);
    return negative ? -size : size;
  }

  friend HASTEN_SHARED Self operator-(Self a) { return of(a.bits_ ^ Format::sign); }
  friend HASTEN_SHARED Self operator+(Self a, Self b) { return of(ieee::add(a.bits_, b.bits_)); }
  friend HASTEN_SHARED Self operator-(Self a, Self b) { return a + -b; }
  friend HASTEN_SHARED Self operator*(Self a, Self b) {
    return of(ieee::multiply(a.bits_, b.bits_));
  }
  friend HASTEN_SHARED Self operator/(Self a, Self b) { return of(ieee::divide(a.bits_, b.bits_)); }
  friend HASTEN_SHARED Self root_of(Self a) { return of(ieee::root(a.bits_)); }
  friend HASTEN_SHARED Self& operator+=(Self& a, Self b) { return a = a + b; }
  friend HASTEN_SHARED Self& operator*=(Self& a, Self b) { return a = a * b; }

  friend HASTEN_SHARED bool operator==(Self a, Self b) { return a <= b && b <= a; }
  friend HASTEN_SHARED bool operator<(Self a, Self b) { return a <= b && !(b <= a); }
  friend HASTEN_SHARED bool operator>(Self a, Self b) { return b < a; }
  friend HASTEN_SHARED bool operator>=(Self a, Self b) { return b <= a; }
  friend HASTEN_SHARED bool operator<=(Self a, Self b) {
    return !a.is_nan() && !b.is_nan() && a.order() <= b.order();
  }

 private:
  static HASTEN_SHARED Self of(ieee::Bits bits) { return bits_as<Self>(bits); }
  [[nodiscard]] HASTEN_SHARED bool is_nan() const { return Format::size(bits_) > Format::infinity; }
  [[nodiscard]] HASTEN_SHARED std::int64_t order() const {
    const auto size = static_cast<std::int64_t>(Format::size(bits_));
    return bits_ >= Format::sign ? -size : size;
  }

  ieee::Bits bits_;
};

}  // namespace hasten
