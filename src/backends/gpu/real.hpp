// float64 for kernels that must agree with the host to the bit, on any device.
#pragma once

#include "backends/gpu/group.hpp"
#include "hasten/trees.hpp"
#include "kernels/emulated_double.hpp"

namespace hasten::gpu {

/// Calls function<Real>().
template <class Function>
decltype(auto) with_real(const Queue& queue, const Function& function) {
  if constexpr (!always_has_float64) {
    if (!queue.takes_float64()) return function.template operator()<EmulatedDouble>();
  }
  return function.template operator()<double>();
}

/// Calls function<T, Real>(), where T is the type of the scores.
template <class Function>
decltype(auto) with_scores(const Queue& queue, Rules rules, const Function& function) {
  return with_real(queue, [&]<class Real>() {
    return rules == Rules::xgboost ? function.template operator()<float, Real>()
                                   : function.template operator()<Real, Real>();
  });
}

/// The same bits, with `Real` for each double.
template <class Real>
Real as_real(double value) {
  return bits_as<Real>(value);
}
template <class Real, template <class> class Struct>
Struct<Real> as_real(const Struct<double>& value) {
  return bits_as<Struct<Real>>(value);
}

/// A key is an unsigned integer that sorts as a value does: the host's `ordered_bits`.
template <class T>
using KeyOf = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
template <class Key>
using FormatOf = std::conditional_t<sizeof(Key) == 4, ieee::Single, ieee::Double>;

/// That of NaN, above all others.
template <class Key>
inline constexpr Key missing_key = ~Key{0};

template <class T>
HASTEN_DEVICE KeyOf<T> key_of(T value) {
  using Key = KeyOf<T>;
  constexpr auto sign = static_cast<Key>(FormatOf<Key>::sign);
  const auto bits = bits_as<Key>(value);
  if ((bits & ~sign) > static_cast<Key>(FormatOf<Key>::infinity)) return missing_key<Key>;
  return bits > sign ? ~bits : bits | sign;
}

}  // namespace hasten::gpu
