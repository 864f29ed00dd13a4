#pragma once

#include "backends/cpu/rows.hpp"

namespace hasten::cpu {

/// Shifts rows and lays them out for the tile routines, in the arithmetic of T.
template <class T>
class Packer {
 public:
  Packer(const Machine& machine, Doubles shift, Index columns)
      : pack_(machine.tiles<T>().pack),
        lanes_(machine.lanes<T>()),
        padded_(round_up(columns, 16)),
        shift_(2 * padded_, 0) {
    for (Index j = 0; j < std::ssize(shift); ++j) {
      shift_[j] = static_cast<T>(shift[j]);
      shift_[padded_ + j] = static_cast<T>(shift[j] - shift_[j]);
    }
  }

  /// The distance between panels of `rows` rows; an odd number of cache lines, to spread the sets.
  [[nodiscard]] Index panel_step(Index rows) const {
    constexpr Index line = 64 / sizeof(T);
    return round_up(rows * lanes_, 2 * line) + line;
  }
  [[nodiscard]] Index panels(Index columns) const { return ceil_div(columns, lanes_); }

  /// `source` begins at `first_column` of the table, a multiple of 16.
  void to_panels(const DenseView& source, Index first_column, T* target, Index step,
                 double* sums = nullptr) const {
    pack_({source, &shift_[first_column], &shift_[padded_ + first_column], target, lanes_, step,
           sums});
  }
  void to_rows(const DenseView& source, Index first_column, T* target, Index step) const {
    pack_({source, &shift_[first_column], &shift_[padded_ + first_column], target, step, lanes_,
           nullptr});
  }

 private:
  void (*pack_)(const Pack<T>&);
  Index lanes_;
  Index padded_;
  Buffer<T> shift_;
};

/// Up to `count` rows from `first`, if they lie close enough together to prefetch as one range.
inline Lookahead lookahead(const DenseView& X, Index first, Index count) {
  count = std::min(count, X.rows - first);
  if (count <= 0 || X.column_stride != 1 || X.row_stride <= 0 || X.row_stride > 2 * X.columns) {
    return {static_cast<const char*>(X.data), 0};
  }
  return {static_cast<const char*>(X.address(first, 0)), count * X.row_stride * size_of(X.dtype)};
}

}  // namespace hasten::cpu
