// Trees compare keys, which settle each library's rules for categories and missing values.
#pragma once

#include "hasten/trees.hpp"
#include "kernels/keys.hpp"

namespace hasten {

enum class ChannelKind : std::uint8_t { number, zero_missing, category };

/// One way to read one feature, which settles all but the comparison: a missing value gets the
/// lowest key or the highest, and a category its number plus one, or else zero.
struct Channel {
  std::int32_t feature = 0;
  std::int32_t slot = 0;  ///< The feature's place among those that the trees read.
  ChannelKind kind = ChannelKind::number;
  bool missing_right = false;
};

/// What `InputRules` leave to be done with a feature's key.
struct KeyRules {
  bool flushes_tiny = false;
  bool truncates_categories = false;
};

template <class Key>
HASTEN_SHARED Key category_key(Key key, bool truncates) {
  constexpr int fraction_bits = sizeof(Key) == 4 ? 23 : 52;
  constexpr Key one = Key{sizeof(Key) == 4 ? 127 : 1023} << fraction_bits;
  constexpr Key unit = Key{1} << fraction_bits;
  const Key bits = key ^ zero_key<Key>;
  const Key exponent = (bits - one) >> fraction_bits;
  const Key whole =
      ((bits & (unit - 1)) | unit) >> (fraction_bits - (exponent < 24 ? exponent : 0));
  const Key lowest = truncates ? zero_key<Key> - one : zero_key<Key>;
  const bool is_zero = key - lowest < zero_key<Key> + one - lowest;
  return is_zero ? 1 : exponent < 24 ? whole + 1 : 0;
}

/// For a channel of numbers. `key` is that of the feature's value, and `zero_missing` is 0 or 1.
template <class Key>
HASTEN_SHARED Key number_key(Key key, Key zero_missing, Key if_missing, KeyRules rules) {
  constexpr auto tiny = static_cast<Key>(sizeof(Key) == 4 ? 0x0554ad2e : 0x38aa95a5c0000000);
  const Key is_tiny = key - (zero_key<Key> - tiny - 1) <= 2 * tiny + 1;
  const Key is_missing = Key{key == missing_key<Key>} | (is_tiny & zero_missing);
  key = (is_tiny & Key{rules.flushes_tiny}) != 0 ? zero_key<Key> : key;
  return is_missing != 0 ? if_missing : key;
}

template <class Key>
HASTEN_SHARED Key channel_key(Key key, ChannelKind kind, bool missing_right, KeyRules rules) {
  const Key number =
      number_key<Key>(key, kind == ChannelKind::zero_missing, -Key{missing_right}, rules);
  if (kind != ChannelKind::category) return number;
  return key == missing_key<Key> ? number : category_key(number, rules.truncates_categories);
}

/// The lowest key that goes right of a threshold, for features read as the type of `Key`.
template <class Key>
Key least_right_key(Rules rules, double threshold) {
  using T = std::conditional_t<sizeof(Key) == 4, float, double>;
  if (threshold != threshold) return rules == Rules::xgboost ? missing_key<Key> : 1;
  const auto nearest = static_cast<T>(threshold);
  const bool goes_right = rules == Rules::xgboost ? nearest >= threshold : nearest > threshold;
  return key_of(nearest) + (goes_right ? 0 : 1);
}

}  // namespace hasten
