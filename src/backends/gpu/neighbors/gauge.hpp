#pragma once

#include "backends/gpu/panel.hpp"
#include "kernels/neighbors.hpp"
#include "kernels/neighbors/cosine.hpp"
#include "kernels/svm/functions.hpp"

namespace hasten::gpu {

/// The exact reduced distance of one pair.
template <class Real>
struct Gauge {
  Tensor queries;
  Tensor points;
  Form form;
  int whole_power;  ///< Zero if `p` is not a small whole number.
  Real p;

  HASTEN_DEVICE Real operator()(Index query, Index point) const {
    if (form == Form::given) return real_at<Real>(queries, query, point);
    Real total = 0;
    if (form == Form::squares) {
      visit_columns(query, point, [&](Real a, Real b) { total += (a - b) * (a - b); });
    } else if (form == Form::cosine) {
      Real squares[2] = {0, 0};
      visit_columns(query, point, [&](Real a, Real b) {
        total += a * b;
        squares[0] += a * a;
        squares[1] += b * b;
      });
      total = cosine_distance(total, squares[0], squares[1]);
    } else {
      for (Index j = 0; j < points.columns; ++j) {
        const Real gap =
            absolute(real_at<Real>(queries, query, j) - real_at<Real>(points, point, j));
        total = form == Form::largest
                    ? at_least(total, gap)
                    : total + (whole_power > 0 ? integer_power(gap, whole_power) : power(gap, p));
      }
    }
    return total;
  }

  static HASTEN_DEVICE Real power(Real base, Real exponent) {
    return base > 0 && base < 1e308 ? exponential(exponent * logarithm(base)) : base;
  }

 private:
  struct alignas(16) Four {
    float at[4];
  };

  /// Null unless the row can be read four floats at a time.
  static HASTEN_DEVICE const Four* fours(const Tensor& X, Index row) {
    if (X.is_float64 || X.column_stride != 1) return nullptr;
    const float* first = static_cast<const float*>(X.data) + row * X.row_stride;
    return reinterpret_cast<std::uintptr_t>(first) % 16 == 0 ? reinterpret_cast<const Four*>(first)
                                                             : nullptr;
  }

  /// Each thread has rows of its own, so the number of loads is what costs.
  template <class Visit>
  HASTEN_DEVICE void visit_columns(Index query, Index point, const Visit& visit) const {
    const Four* first = fours(queries, query);
    const Four* second = fours(points, point);
    const Index wide = first != nullptr && second != nullptr ? points.columns / 4 : 0;
#pragma unroll 4
    for (Index j = 0; j < wide; ++j) {
      const Four a = first[j];
      const Four b = second[j];
      HASTEN_UNROLL for (int k = 0; k < 4; ++k) visit(Real(a.at[k]), Real(b.at[k]));
    }
#pragma unroll 4
    for (Index j = 4 * wide; j < points.columns; ++j)
      visit(real_at<Real>(queries, query, j), real_at<Real>(points, point, j));
  }
};

}  // namespace hasten::gpu
