// For algorithms that sum squares: where all of those underflow, their result would be arbitrary.
#pragma once

#include <algorithm>
#include <span>

#include "hasten/errors.hpp"
#include "kernels/statistics.hpp"

namespace hasten::algorithms {

/// Even a rounding error of a value this large has a square with most of its digits.
inline constexpr double least_squarable = 1e-140;

class VanishingSquares : public NonFiniteInput {
 public:
  [[nodiscard]] const char* what() const noexcept override {
    return "the input's values are too small to square";
  }
};

inline void require_squarable(double largest) {
  if (largest > 0 && largest < least_squarable) throw VanishingSquares();
}

/// For the values less `center`, which may be empty.
inline void require_squarable(std::span<const Moments> columns, Doubles center) {
  double largest = 0;
  for (Index j = 0; j < std::ssize(columns); ++j) {
    const double origin = center.empty() ? 0 : center[j];
    largest = std::max({largest, columns[j].maximum - origin, origin - columns[j].minimum});
  }
  require_squarable(largest);
}

}  // namespace hasten::algorithms
