// Splits are searched among keys: integers that sort as the values of a column do.
#pragma once

#include <cstdint>
#include <limits>

#include "hasten/view.hpp"
#include "kernels/keys.hpp"

namespace hasten::cpu {

using SplitKey = std::int32_t;

/// scikit-learn puts no threshold between two such values.
inline bool are_close(float lower, float higher, float resolution) {
  return higher <= lower + resolution;
}

/// The key of a value that has not been ranked; signed, as AVX2's comparisons are.
inline SplitKey raw_key(float value) {
  return static_cast<SplitKey>(key_of(value) ^ zero_key<std::uint32_t>);
}

inline float raw_value(SplitKey key) {
  return value_of_key(static_cast<std::uint32_t>(key) ^ zero_key<std::uint32_t>);
}

/// Keys of some of a node's rows.
struct KeyList {
  SplitKey* keys = nullptr;
  const std::int32_t* places =
      nullptr;  ///< Among the node's rows; null if these are all, in order.
  Index count = 0;
  SplitKey low = std::numeric_limits<SplitKey>::max();
  SplitKey high = std::numeric_limits<SplitKey>::min();
};

}  // namespace hasten::cpu
