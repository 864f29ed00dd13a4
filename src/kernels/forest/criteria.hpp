// Impurities and the scores of splits. Ties fall as in scikit-learn only if every operation here
// keeps its order.
#pragma once

#include "hasten/forest.hpp"
#include "kernels/boosting/splits.hpp"

namespace hasten {

HASTEN_SHARED bool has_classes(Criterion criterion) {
  return criterion == Criterion::gini || criterion == Criterion::entropy;
}

/// Sums come in runs, one for each output. Classes of no weight may be left out.
template <class Real, class Log2>
struct Scorecard {
  Criterion criterion;
  int outputs;
  const std::int32_t* ends;  ///< Of each output's run.

  /// Of classes. sum(k) is the k-th sum.
  template <class Sum>
  [[nodiscard]] HASTEN_SHARED Real class_impurity(Real weight, const Sum& sum) const {
    Real total = 0;
    for (int output = 0, k = 0; output < outputs; ++output) {
      if (criterion == Criterion::gini) {
        Real squares = 0;
        for (; k < ends[output]; ++k) squares += sum(k) * sum(k);
        total += 1 - squares / (weight * weight);
        continue;
      }
      for (; k < ends[output]; ++k) {
        if (sum(k) > 0) total = total - sum(k) / weight * Log2{}(sum(k) / weight);
      }
    }
    return outputs == 1 ? total : total / Real(outputs);
  }

  /// A split's score is the sum of this for its two sides.
  template <class Sum>
  [[nodiscard]] HASTEN_SHARED Real side_score(Real weight, const Sum& sum) const {
    if (has_classes(criterion)) return -weight * class_impurity(weight, sum);
    Real total = 0;
    for (int k = 0; k < outputs; ++k) {
      if (criterion == Criterion::squared_error)
        total += sum(k) * sum(k);
      else if (sum(k) > 10 * 0x1p-52)
        total += sum(k) * Log2{}(sum(k) / weight);
      else
        return no_score();
    }
    return criterion == Criterion::squared_error ? total / weight : total;
  }

  static HASTEN_SHARED Real no_score() { return bits_as<Real>(std::uint64_t{0xfff} << 52); }
};

template <class Real>
struct LeafLimits {
  Index rows;
  Real weight;

  [[nodiscard]] HASTEN_SHARED bool allow(Index side_rows, Real side_weight) const {
    return side_rows >= rows && side_weight >= weight && side_weight > 0;
  }
};

/// `direction` is 1 or -1, and the values are the first of each side.
template <class Real>
HASTEN_SHARED bool is_monotone(int direction, BasicValueRange<Real> allowed, Real left,
                               Real right) {
  return left >= allowed.lower && right >= allowed.lower && left <= allowed.upper &&
         right <= allowed.upper && (direction > 0 ? left <= right : left >= right);
}

}  // namespace hasten
