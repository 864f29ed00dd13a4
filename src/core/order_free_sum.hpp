// A sum whose bits do not depend on the order or the grouping of its terms (after Demmel and
// Nguyen, "Parallel reproducible summation", 2015). Terms are cut at fixed powers of two into
// integer slices, and the result is made of the four highest slices that any term has reached.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "hasten/view.hpp"

namespace hasten {

class OrderFreeSum {
 public:
  /// Each term is kept to within 2^-71 of the largest.
  void add(Doubles terms);
  void add(const OrderFreeSum& other);
  /// Infinite or NaN if a term was, or was beyond 2^960.
  [[nodiscard]] double value() const;
  /// Sums merge by adding these.
  std::span<std::int64_t> words() { return words_; }

  static constexpr int slice_bits = 24;  ///< Leaves room for 2^39 terms.
  static constexpr int slices = 86;
  static constexpr int kept_slices = 4;
  static constexpr int lowest_exponent = -1056;
  static constexpr int too_large_exponent = 960;
  static constexpr int plus_infinity = 2 * slices;
  static constexpr int minus_infinity = plus_infinity + 1;

  /// For terms whose largest has this exponent. They are under half a unit of the next slice, so
  /// they would round to zero there.
  static constexpr int top_slice(int exponent) {
    const int slice = (exponent + 1 - lowest_exponent) / slice_bits;
    return slice < kept_slices ? kept_slices - 1 : slice;
  }

 private:
  void add_batch(Doubles terms);

  /// The slices; how often each was the highest of a batch; the counts of +inf and of -inf.
  std::array<std::int64_t, 2 * slices + 2> words_{};
};

}  // namespace hasten
