#include "backends/gpu/gram.hpp"
#include "backends/gpu/row_tile.hpp"
#include "backends/gpu/sparse_rows.hpp"
#include "core/linalg.hpp"

namespace hasten::gpu {
namespace {

enum class Result : std::uint8_t { projection, distances, quadratic_form };

template <class T, Result Kind>
struct RowProducts {
  using Local = RowTile<T>;
  using Term = std::conditional_t<Kind == Result::distances, SquaredGap, Product>;

  Tensor X;
  Points<T> points;
  const T* scale;
  const T* offset;
  Tensor out;
  int* invalid;

  HASTEN_DEVICE void store(Index row, Index column, T value) const {
    if (!is_finite(value)) *invalid = 1;
    out.set(row, column, value);
  }

  HASTEN_DEVICE void operator()(Item item, Local& tile) const {
    const Index row = item.group() * group_size + item.local();
    T form{};
    for (Index first = 0; first < points.count; first += Local::width) {
      T totals[Local::width];
      tile.template sum<Term>(item, X, points, first, totals);
      HASTEN_UNROLL for (int p = 0; p < Local::width; ++p) {
        const Index column = first + p;
        if (row >= X.rows || column >= points.count) continue;
        if constexpr (Kind == Result::quadratic_form) {
          form = multiply_add(totals[p], X.shifted<T>(row, column, points.shift), form);
        } else if constexpr (Kind == Result::distances) {
          store(row, column, square_root(totals[p]));
        } else {
          const T scaled = scale != nullptr ? totals[p] * scale[column] : totals[p];
          store(row, column, offset != nullptr ? scaled + offset[column] : scaled);
        }
      }
    }
    if (Kind == Result::quadratic_form && row < X.rows) store(row, 0, form);
  }
};

template <class T, Result Kind>
bool row_products(Queue& queue, const DenseView& X, const LinearMap& map,
                  const MutableDenseView& out) {
  const PointsOnDevice<T> points(queue, map.weights, map.shift);
  const auto scale = upload_as<T>(queue, map.scale);
  const auto offset = upload_as<T>(queue, map.offset);
  const Flag invalid(queue);
  launch_row_tiles(queue, X, map.weights.columns, [&](Range rows) {
    return RowProducts<T, Kind>{
        X.slice_rows(rows.first, rows.count),   points.get(),  scale.data(), offset.data(),
        out.slice_rows(rows.first, rows.count), invalid.data()};
  });
  return !invalid.is_set();
}

template <class W>
struct VectorProduct {
  using Value = Sum<W>;
  Tensor y;
  W y_shift;
  Tensor X;
  const W* shift;

  HASTEN_DEVICE Value operator()(Index row, Index column) const {
    return {(y.get<W>(row, 0) - y_shift) * (X.get<W>(row, column) - shift[column])};
  }
};

/// (y - y_shift)ᵀ (X - shift)
Matrix cross_vector(Queue& queue, const Tensor& y, double y_shift, const Tensor& X, Doubles shift) {
  Matrix result(1, X.columns);
  with_wide(queue, [&]<class W>(W) {
    const auto shifts = upload_as<W>(queue, or_zeros(shift, X.columns));
    const auto sums =
        reduce_columns(queue, VectorProduct<W>{y, from_double<W>(y_shift), X, shifts.data()},
                       X.rows, X.columns, X.runs_down_columns());
    for (Index j = 0; j < X.columns; ++j) result(0, j) = to_double(sums[j].value);
  });
  return result;
}

/// In three parts, since the fastest kernel for a wide X takes no columns beside it.
Gram gram_by_parts(Queue& queue, const DenseView& X, const DenseView& extra, Doubles shift) {
  const Index size = X.columns + extra.columns;
  const Doubles left = slice(shift, 0, X.columns);
  const Doubles right = slice(shift, X.columns, extra.columns);
  const Gram first = column_products(queue, nullptr, X, left, DType::float32);
  const Gram last = column_products(queue, nullptr, extra, right, DType::float64);
  Gram result{Matrix(size, size), first.sums};
  result.sums.insert(result.sums.end(), last.sums.begin(), last.sums.end());
  copy_on_host(first.products.view(),
               result.products.mutable_view().slice_rows(0, X.columns).slice_columns(0, X.columns));
  for (Index k = 0; k < extra.columns; ++k) {
    const Matrix crossed =
        cross_vector(queue, extra.slice_columns(k, 1), value_or(right, k, 0), X, left);
    std::ranges::copy(last.products.row(k),
                      std::ranges::copy(crossed.values(), &result.products(X.columns + k, 0)).out);
  }
  mirror_lower(result.products);
  return result;
}

class Products final : public ProductKernels {
 public:
  explicit Products(Queue& queue) : queue_(queue) {}

  Gram gram(const Table& X, Doubles shift, DType arithmetic, const Beside& beside) override {
    const Index extra = beside.columns.columns;
    if (arithmetic == DType::float32 && extra > 0 && X.columns() >= 126 * extra &&
        beside.weights.empty())
      return gram_by_parts(queue_, X.dense(), beside.columns, shift);
    return column_products(queue_, nullptr, X.dense(), shift, arithmetic, beside);
  }

  Matrix cross(const DenseView& Y, const Table& X, Doubles shift) override {
    if (Y.columns > 1) return column_products(queue_, &Y, X.dense(), shift, Y.dtype).products;
    return cross_vector(queue_, Y, 0, X.dense(), shift);
  }

  bool project(const Table& X, const LinearMap& map, const MutableDenseView& out) override {
    if (X.is_sparse())
      return SparseRows(queue_, X.sparse()).times(Workspace(queue_, map.weights).view(), out);
    if (X.dtype() == DType::float32 && out.dtype == DType::float32) {
      return row_products<float, Result::projection>(queue_, X.dense(), map, out);
    }
    return wide_products<Result::projection>(X.dense(), map, out);
  }

  bool quadratic_form(const DenseView& X, Doubles shift, const DenseView& form,
                      const MutableDenseView& out) override {
    return wide_products<Result::quadratic_form>(X, LinearMap{shift, form}, out);
  }

  bool distances(const Table& X, const DenseView& points, const MutableDenseView& out) override {
    return wide_products<Result::distances>(X.dense(), LinearMap{{}, points.transposed()}, out);
  }

 private:
  template <Result Kind>
  bool wide_products(const DenseView& X, const LinearMap& map, const MutableDenseView& out) {
    return with_wide(queue_,
                     [&]<class W>(W) { return row_products<W, Kind>(queue_, X, map, out); });
  }

  Queue& queue_;
};

}  // namespace

std::unique_ptr<ProductKernels> product_kernels(Queue& queue) {
  return std::make_unique<Products>(queue);
}

}  // namespace hasten::gpu
