// How a binned tree draws and places its splits. A node's draws depend on its key alone, so that
// nodes can be split in any order, on any device.
#pragma once

#include <limits>

#include "hasten/view.hpp"
#include "kernels/elementary.hpp"

namespace hasten {

/// A random order of the features, which needs no memory.
class FeatureOrder {
 public:
  HASTEN_SHARED FeatureOrder(std::uint64_t key, std::uint32_t features)
      : words_{keyed_word(key, 2), keyed_word(key, 3)}, features_(features) {
    while (((features - 1) >> bits_) != 0) ++bits_;
  }

  /// Permutes the numbers below a power of two until one is a feature's.
  HASTEN_SHARED std::uint32_t operator[](std::uint32_t turn) const {
    const std::uint32_t mask = (1U << bits_) - 1;
    do {
      for (int round = 0; round < 3; ++round) {
        const auto word = static_cast<std::uint32_t>(words_[0] >> (round * 20));
        turn = ((turn + (word >> 10)) * (word | 1)) & mask;
        turn ^= turn >> (bits_ / 2 + 1 - round % 2 * (bits_ / 2));
      }
    } while (turn >= features_);
    turn += static_cast<std::uint32_t>((words_[1] >> 32) * features_ >> 32);
    return turn < features_ ? turn : turn - features_;
  }

 private:
  std::uint64_t words_[2];
  std::uint32_t features_;
  int bits_ = 0;
};

HASTEN_SHARED std::uint64_t child_key(std::uint64_t key, int side) { return keyed_word(key, side); }

struct DrawnBin {
  int last_left;
  bool missing_left;
};

/// Draws a value between the middles of the lowest and the highest bin that hold rows. If those are
/// one, the split parts the missing values from the rest.
template <class Real>
HASTEN_SHARED DrawnBin draw_bin(std::uint64_t key, int feature, const Real* middles, int low,
                                int high) {
  const std::uint64_t index = 4 + static_cast<std::uint64_t>(feature);
  const Real value =
      middles[low] + keyed_uniform<Real>(key, index) * (middles[high] - middles[low]);
  const bool missing_left = low < high && keyed_word(key, index) % 2 == 1;
  while (high - low > 1) {
    const int middle = (low + high) / 2;
    (middles[middle] <= value ? low : high) = middle;
  }
  return {low, missing_left};
}

/// Halfway across the empty bins up to `first_right`. If that is past the last, it is infinite.
inline double bin_threshold(Doubles cuts, Index last_left, Index first_right) {
  return first_right > std::ssize(cuts) ? std::numeric_limits<double>::infinity()
                                        : cuts[last_left] / 2 + cuts[first_right - 1] / 2;
}

}  // namespace hasten
