#pragma once

#include "kernels/forest.hpp"

namespace hasten::algorithms {

/// Draws rows as NumPy's `RandomState.randint` does, or with unequal chances its `choice`.
class RowDraws {
 public:
  RowDraws(const Bootstrap& bootstrap, Index rows);

  /// How often each row is drawn.
  void count(const Context& context, std::uint32_t seed, std::vector<std::uint32_t>& counts) const;
  /// `counts` is scratch space.
  void sample(const Context& context, const ForestSetup& setup, std::uint32_t seed,
              std::vector<std::uint32_t>& counts, RowSample& sample) const;

 private:
  Bootstrap bootstrap_;
  Index rows_;
  /// For each of some equal parts of the unit interval, the first row that a draw there can give.
  std::vector<std::int32_t> guide_;
};

}  // namespace hasten::algorithms
