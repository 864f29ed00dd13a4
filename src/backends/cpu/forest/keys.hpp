// Splits are searched among keys: integers that sort as the values of a column do.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "hasten/view.hpp"

namespace hasten::cpu {

using SplitKey = std::int32_t;

/// scikit-learn puts no threshold between two such values.
inline bool are_close(float lower, float higher, float resolution) {
  return higher <= lower + resolution;
}

/// The key of a value that has not been ranked. That of NaN is the highest.
inline SplitKey raw_key(float value) {
  const auto bits = std::bit_cast<SplitKey>(value + 0.0F);
  return value != value ? std::numeric_limits<SplitKey>::max() : bits ^ ((bits >> 31) & 0x7fffffff);
}

inline float raw_value(SplitKey key) {
  return std::bit_cast<float>(key ^ ((key >> 31) & 0x7fffffff));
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
