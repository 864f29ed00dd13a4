// Each thread takes one row against a few points at a time; rows and points pass through local
// memory. Projections, distances and filters differ only in the term that is summed.
#pragma once

#include "backends/gpu/tensor.hpp"
#include "hasten/matrix.hpp"

namespace hasten::gpu {

/// `count` points as the columns of a row-major matrix, and the shift of the rows that meet them.
template <class T>
struct Points {
  const T* values;
  Index count;
  const ShiftOf<T>* shift;
};

template <class T>
class PointsOnDevice {
 public:
  PointsOnDevice(Queue& queue, const DenseView& as_columns, Doubles shift)
      : values_(upload_as<T>(queue, Matrix(as_columns).values())),
        shift_(upload_as<ShiftOf<T>>(queue, shift)),
        count_(as_columns.columns) {}

  [[nodiscard]] Points<T> get() const { return {values_.data(), count_, shift_.data()}; }

 private:
  Array<T> values_;
  Array<ShiftOf<T>> shift_;
  Index count_;
};

struct Product {
  template <class T>
  static HASTEN_DEVICE T add(T total, T x, T point) {
    return multiply_add(x, point, total);
  }
};

struct SquaredGap {
  template <class T>
  static HASTEN_DEVICE T add(T total, T x, T point) {
    return multiply_add(x - point, x - point, total);
  }
};

template <class T, int Width = 128 / sizeof(T)>
struct RowTile {
  static constexpr int width = Width;
  static constexpr int depth = 16;

  alignas(16) T points[depth][width];
  T rows[depth][group_size + 1];

  /// totals[p] = Σ_j Term(x[j], point[first + p][j]), for this thread's row. The group calls it
  /// together.
  template <class Term>
  HASTEN_DEVICE void sum(const Item& item, const Tensor& X, const Points<T>& against, Index first,
                         T (&totals)[width]) {
    const int own = item.local();
    HASTEN_UNROLL for (int p = 0; p < width; ++p) totals[p] = T{};
    for (Index column = 0; column < X.columns; column += depth) {
      item.barrier();
      // A short row stays where it is from one set of points to the next.
      if (first == 0 || X.columns > depth) {
        const bool by_columns = X.runs_down_columns();
        const int row = by_columns ? own : own / depth;
        const int k = by_columns ? 0 : own % depth;
        const int down = by_columns ? 0 : group_size / depth;
        const int across = by_columns ? 1 : 0;
        T values[depth];
        X.shifted_run(item.group() * group_size + row, column + k, down, across, against.shift,
                      values);
        HASTEN_UNROLL for (int turn = 0; turn < depth; ++turn)
            rows[k + turn * across][row + turn * down] = values[turn];
      }
      for (int at = own; at < depth * width; at += group_size) {
        const Index j = column + at / width;
        const Index p = first + at % width;
        points[at / width][at % width] =
            j < X.columns && p < against.count ? against.values[j * against.count + p] : T{};
      }
      item.barrier();
      const int steps = static_cast<int>(std::min<Index>(X.columns - column, +depth));
#pragma unroll 4
      for (int k = 0; k < steps; ++k) {
        const T x = rows[k][own];
        HASTEN_UNROLL for (int p = 0; p < width; ++p) totals[p] =
            Term::add(totals[p], x, points[k][p]);
      }
    }
  }
};

/// Launches make_kernel(rows) over batches of the rows of X.
template <class MakeKernel>
void launch_row_tiles(Queue& queue, const DenseView& X, Index points,
                      const MakeKernel& make_kernel) {
  queue.in_batches(X.rows, 4 * X.columns * round_up(points, 16), group_size, [&](Range rows) {
    launch(queue.stream(), ceil_div(rows.count, group_size), make_kernel(rows));
  });
}

}  // namespace hasten::gpu
