#pragma once

#include <span>
#include <utility>

#include "hasten/random.hpp"

namespace hasten::algorithms {

/// With the draws of scikit-learn's libsvm and liblinear.
inline void shuffle(RandomState& random, std::span<std::int32_t> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    // Lemire's method (2019).
    const auto range = static_cast<std::uint32_t>(values.size() - i);
    std::uint64_t product = std::uint64_t{random.next_word()} * range;
    while (static_cast<std::uint32_t>(product) < range &&
           static_cast<std::uint32_t>(product) < -range % range)
      product = std::uint64_t{random.next_word()} * range;
    std::swap(values[i], values[i + (product >> 32)]);
  }
}

}  // namespace hasten::algorithms
