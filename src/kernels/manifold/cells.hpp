// Barnes and Hut's tree, with scikit-learn's cells: each halves its parent along every axis.
//
// It is read off the places' sorted Morton keys. Of a chain of cells that hold the same places it
// keeps the last, which stands for them whenever an earlier one would. The cells are in preorder,
// so a walk needs no stack.
#pragma once

#include "kernels/elementary.hpp"

namespace hasten {

struct Cell {
  float centre[3];  ///< Of mass; a leaf's is its first place.
  float mass;
  float opening;       ///< It stands for its places beyond this squared distance. Leaves have -1.
  std::uint32_t next;  ///< The first cell after those within it.
};

/// As in scikit-learn, places this near along every axis are one, and do not repel each other.
inline constexpr float coinciding = 1e-6F;

/// Is a cell at a squared distance up to this the place itself?
HASTEN_SHARED constexpr float own_square(int dimensions) {
  return static_cast<float>(dimensions) * coinciding * coinciding;
}

class RootCell {
 public:
  /// The bits of a coordinate within the root.
  static constexpr int bits = 24;

  /// From the least and the greatest coordinate along each axis.
  HASTEN_SHARED RootCell(const float* lows, const float* highs, int dimensions, float angle)
      : dimensions_(dimensions) {
    float widest = 0;
    HASTEN_UNROLL_SHARED for (int j = 0; j < 3; ++j) {
      const float high = j < dimensions ? highs[j] : 0;
      lows_[j] = j < dimensions ? lows[j] : 0;
      const float width = high + at_least(absolute(high), 1.0F) * 1e-3F - lows_[j];
      scales_[j] = (1 << bits) / width;
      widest = at_least(widest, width);
    }
    opening_ = widest * widest / (angle * angle);
    for (; levels_ < (dimensions == 3 ? 21 : bits) && widest > coinciding; ++levels_) widest /= 2;
  }

  /// Within the root whatever the value, NaN too.
  [[nodiscard]] HASTEN_SHARED std::uint32_t whole(float value, int axis) const {
    const float steps = (value - lows_[axis]) * scales_[axis];
    return steps > 0 ? static_cast<std::int32_t>(at_most(steps, (1 << bits) - 1)) : 0;
  }
  /// The inverse, for a mean of whole coordinates.
  [[nodiscard]] HASTEN_SHARED float real(float steps, int axis) const {
    return lows_[axis] + (steps + 0.5F) / scales_[axis];
  }

  [[nodiscard]] HASTEN_SHARED std::uint64_t key(const float* place) const {
    std::uint64_t key = 0;
    for (int j = 0; j < dimensions_; ++j)
      key |= spread(whole(place[j], j) >> (bits - levels_)) << j;
    return key;
  }

  /// The depth of the smallest cell that holds both keys.
  [[nodiscard]] HASTEN_SHARED int shared_depth(std::uint64_t a, std::uint64_t b) const {
    if (a == b) return levels_;
    const int bit = 63 - leading_zeros(a ^ b);
    return levels_ - 1 - (dimensions_ == 3 ? bit / 3 : bit >> (dimensions_ - 1));
  }
  [[nodiscard]] HASTEN_SHARED int leaf_depth() const { return levels_; }

  [[nodiscard]] HASTEN_SHARED float opening(int depth) const {
    return opening_ * bits_as<float>(static_cast<std::uint32_t>(127 - 2 * depth) << 23);
  }

 private:
  /// Moves bit i to i × dimensions.
  [[nodiscard]] HASTEN_SHARED std::uint64_t spread(std::uint64_t word) const {
    if (dimensions_ == 2) {
      word = (word | word << 16) & 0x0000ffff0000ffff;
      word = (word | word << 8) & 0x00ff00ff00ff00ff;
      word = (word | word << 4) & 0x0f0f0f0f0f0f0f0f;
      word = (word | word << 2) & 0x3333333333333333;
      word = (word | word << 1) & 0x5555555555555555;
    } else if (dimensions_ == 3) {
      word = (word | word << 32) & 0x001f00000000ffff;
      word = (word | word << 16) & 0x001f0000ff0000ff;
      word = (word | word << 8) & 0x100f00f00f00f00f;
      word = (word | word << 4) & 0x10c30c30c30c30c3;
      word = (word | word << 2) & 0x1249249249249249;
    }
    return word;
  }

  float lows_[3];
  float scales_[3];
  float opening_;
  int dimensions_;
  int levels_ = 0;
};

}  // namespace hasten
