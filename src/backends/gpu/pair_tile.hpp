// A group sums a term over the columns, for a square of pairs from two panels. Filters for searches
// and the kernels of support vector machines differ in the term, and in what they do with the sums.
#pragma once

#include "backends/gpu/panel.hpp"

namespace hasten::gpu {

struct ProductTerm {
  template <class T>
  static HASTEN_DEVICE T add(T total, T a, T b) {
    if constexpr (std::is_floating_point_v<T>)
      return math::fma(a, b, total);
    else
      return total + a * b;
  }
};

struct AbsoluteTerm {
  static HASTEN_DEVICE float add(float total, float a, float b) {
    return total + math::fabs(a - b);
  }
};

struct LargestTerm {
  static HASTEN_DEVICE float add(float total, float a, float b) {
    return at_least(total, math::fabs(a - b));
  }
};

template <class T>
struct PairTile {
  static constexpr int side = sizeof(T) == 4 ? 128 : 64;
  /// Each thread has a square of this many places from either panel.
  static constexpr int share = side / 16;

  alignas(16) T a[panel_columns][side];
  alignas(16) T b[panel_columns][side];

  static Index groups(const PanelView<T>& down, const PanelView<T>& across) {
    return ceil_div(down.count, side) * ceil_div(across.count, side);
  }

  /// A group's square, and one thread's places in it. They come in fours, for wide loads.
  struct Corner {
    Index top;
    Index left;
    int own_down;
    int own_across;

    HASTEN_DEVICE Corner(const Item& item, Index tile_down, Index tile_across)
        : top(tile_down * side),
          left(tile_across * side),
          own_down(item.local() / 16 * 4),
          own_across(item.local() % 16 * 4) {}
    static HASTEN_DEVICE int offset(int k) { return k / 4 * 64 + k % 4; }
    HASTEN_DEVICE Index down(int i) const { return top + own_down + offset(i); }
    HASTEN_DEVICE Index across(int j) const { return left + own_across + offset(j); }
  };

  /// The group calls it together.
  template <class Term>
  HASTEN_DEVICE void sum(const Item& item, const Corner& corner, const PanelView<T>& down,
                         const PanelView<T>& across, T (&totals)[share][share]) {
    constexpr int lines = group_size / side;
    constexpr int loads = panel_columns / lines;
    const int line = item.local() / side;
    const int place = item.local() % side;
    T next_a[loads];
    T next_b[loads];
    const auto fetch = [&](Index column) {
      HASTEN_UNROLL for (int k = 0; k < loads; ++k) {
        next_a[k] = down.values[(column + k * lines + line) * down.stride + corner.top + place];
        next_b[k] =
            across.values[(column + k * lines + line) * across.stride + corner.left + place];
      }
    };
    HASTEN_UNROLL for (auto& row : totals) { HASTEN_UNROLL for (T& total : row) total = T(0); }
    fetch(0);
    for (Index column = 0; column < down.depth; column += panel_columns) {
      item.barrier();
      HASTEN_UNROLL for (int k = 0; k < loads; ++k) {
        a[k * lines + line][place] = next_a[k];
        b[k * lines + line][place] = next_b[k];
      }
      item.barrier();
      if (column + panel_columns < down.depth) fetch(column + panel_columns);
#pragma unroll 2
      for (int k = 0; k < panel_columns; ++k) {
        HASTEN_UNROLL for (int i = 0; i < share; ++i) {
          HASTEN_UNROLL for (int j = 0; j < share; ++j) {
            totals[i][j] = Term::add(totals[i][j], a[k][corner.own_down + Corner::offset(i)],
                                     b[k][corner.own_across + Corner::offset(j)]);
          }
        }
      }
    }
  }
};

}  // namespace hasten::gpu
