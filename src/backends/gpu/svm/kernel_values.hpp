#pragma once

#include "backends/gpu/pair_tile.hpp"
#include "kernels/svm.hpp"
#include "kernels/svm/functions.hpp"

namespace hasten::gpu {

template <class T>
struct KernelOf {
  KernelKind kind;
  int degree;
  T gamma;
  T coef0;

  explicit KernelOf(const KernelFunction& function)
      : kind(function.kind),
        degree(function.degree),
        gamma(as_number(function.gamma)),
        coef0(as_number(function.coef0)) {}

  HASTEN_DEVICE T operator()(T product, T squares) const {
    if (kind == KernelKind::rbf) return radial_value(gamma, squares - 2 * product);
    if (kind == KernelKind::sigmoid) return hyperbolic_tangent(gamma * product + coef0);
    return kind == KernelKind::polynomial ? integer_power(gamma * product + coef0, degree)
                                          : product;
  }

 private:
  static T as_number(double value) {
    if constexpr (sizeof(T) == 4)
      return static_cast<T>(value);
    else
      return as_real<T>(value);
  }
};

/// Writes the kernel between two panels, each row where `targets` says. A precomputed one is read
/// from `given`, and its panels are bare lists.
template <class T, class Real, class Out>
struct WriteKernel {
  using Local = PairTile<T>;
  static constexpr int share = Local::share;

  KernelOf<T> kernel;
  Tensor given;
  PanelView<T> rows;
  PanelView<T> columns;
  Out* const* targets;

  HASTEN_DEVICE void operator()(Item item, Local& tile) const {
    const Index tiles = (columns.count + Local::side - 1) / Local::side;
    const typename Local::Corner corner(item, item.group() / tiles, item.group() % tiles);
    const bool is_given = kernel.kind == KernelKind::precomputed;
    T products[share][share];
    if (!is_given) tile.template sum<ProductTerm>(item, corner, rows, columns, products);
    HASTEN_UNROLL for (int i = 0; i < share; ++i) {
      HASTEN_UNROLL for (int j = 0; j < share; ++j) {
        const Index row = corner.down(i);
        const Index column = corner.across(j);
        if (row < rows.count && column < columns.count)
          targets[row][column] = value(is_given ? T(0) : products[i][j], row, column);
      }
    }
  }

  HASTEN_DEVICE_CALL Out value(T product, Index row, Index column) const {
    if (kernel.kind == KernelKind::precomputed)
      return static_cast<Out>(real_at<Real>(given, rows.rows[row], columns.rows[column]));
    return static_cast<Out>(kernel(product, rows.sizes[row] + columns.sizes[column]));
  }
};

/// Makes panels for one kernel, and computes its values between them.
template <class T, class Real>
class KernelValues {
 public:
  KernelValues(Queue& queue, const KernelFunction& function, Doubles origin)
      : queue_(queue), kernel_(function), origin_(upload_reals<Real>(queue, origin)) {}

  [[nodiscard]] Panel<T> panel(const DenseView& X, Places rows) const {
    return panel(X, RowList(queue_, rows));
  }
  [[nodiscard]] Panel<T> panel(const DenseView& X, RowList rows) const {
    return {queue_, kernel_.kind == KernelKind::precomputed ? X.slice_columns(0, 0) : X,
            std::move(rows), Shifting<Real>{origin_.data(), as_real<Real>(1.0), false, true}};
  }

  template <class Out>
  void write(const DenseView& given, const Panel<T>& rows, const Panel<T>& columns,
             const std::vector<Out*>& targets) const {
    const Array<Out*> addresses(queue_, targets);
    const Index cost = columns.size() * (columns.view().depth + 32);
    queue_.in_batches(rows.size(), cost, panel_rows, [&](Range batch) {
      launch(queue_.stream(), PairTile<T>::groups(rows.view(batch), columns.view()),
             WriteKernel<T, Real, Out>{kernel_, given, rows.view(batch), columns.view(),
                                       addresses.data() + batch.first});
    });
  }

 private:
  Queue& queue_;
  KernelOf<T> kernel_;
  Array<Real> origin_;
};

/// sums[column] += Σ factor × row[column], row after row.
template <class In, class Real>
struct AddRows {
  const In* const* rows;
  const Real* factors;
  Index count;
  Real* sums;

  HASTEN_DEVICE void operator()(Index column) const {
    Real sum = sums[column];
#pragma unroll 8
    for (Index k = 0; k < count; ++k)
      sum = ProductTerm::add(sum, Real(rows[k][column]), factors[k]);
    sums[column] = sum;
  }
};

}  // namespace hasten::gpu
