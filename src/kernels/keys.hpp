// Keys are unsigned integers that sort as floats do. They take no floating point, so they are the
// same on every device, for denormal numbers too.
#pragma once

#include "kernels/emulated_double.hpp"

namespace hasten {

template <class T>
using KeyOf = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
template <class Key>
using FormatOf = std::conditional_t<sizeof(Key) == 4, ieee::Single, ieee::Double>;

/// That of NaN, above all others.
template <class Key>
inline constexpr Key missing_key = ~Key{0};
template <class Key>
inline constexpr Key zero_key = Key{1} << (8 * sizeof(Key) - 1);

/// Both zeros have one key.
template <class T>
HASTEN_SHARED KeyOf<T> key_of(T value) {
  using Key = KeyOf<T>;
  constexpr Key sign = zero_key<Key>;
  const auto bits = bits_as<Key>(value);
  const Key ordered = (bits ^ (-(bits / sign) | sign)) + (bits == sign);
  return (bits & ~sign) > static_cast<Key>(FormatOf<Key>::infinity) ? missing_key<Key> : ordered;
}

/// The bits of the value that has this key.
template <class Key>
HASTEN_SHARED Key bits_of_key(Key key) {
  return key >= zero_key<Key> ? key ^ zero_key<Key> : ~key;
}

template <class Key>
auto value_of_key(Key key) {
  return bits_as<std::conditional_t<sizeof(Key) == 4, float, double>>(bits_of_key(key));
}

}  // namespace hasten
