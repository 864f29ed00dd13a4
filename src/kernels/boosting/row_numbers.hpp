#pragma once

#include "hasten/view.hpp"
#include "kernels/shared.hpp"

namespace hasten {

/// The numbers of this rank's rows among those of all ranks, by which their draws are keyed.
struct RowNumbers {
  /// From the local row `row` on, a number is `shift` more than the row.
  struct Jump {
    Index row;
    Index shift;
  };

  Index first = 0;
  const Jump* jumps = nullptr;  ///< Rising, in the backend's memory.
  Index jump_count = 0;

  [[nodiscard]] HASTEN_SHARED Index of(Index row) const {
    Index low = 0;
    for (Index high = jump_count; low < high;) {
      const Index middle = (low + high) / 2;
      if (jumps[middle].row <= row)
        low = middle + 1;
      else
        high = middle;
    }
    return row + (low == 0 ? first : jumps[low - 1].shift);
  }
};

}  // namespace hasten
