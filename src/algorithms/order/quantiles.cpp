#include <cmath>

#include "algorithms/order/order.hpp"

namespace hasten::algorithms {

Matrix interpolate(const Selection& selection, Doubles shares) {
  Matrix quantiles(std::ssize(shares), selection.values.rows());
  for (Index k = 0; k < quantiles.rows(); ++k) {
    for (Index j = 0; j < quantiles.columns(); ++j) {
      const double past = place_of(shares[k], selection.counts[j]).past;
      const double low = selection.values(j, 2 * k);
      const double high = selection.values(j, 2 * k + 1);
      // NumPy starts from the nearer end.
      const double value = !std::isfinite(high - low) ? low * (1 - past) + high * past
                           : past < 0.5               ? low + (high - low) * past
                                                      : high - (high - low) * (1 - past);
      quantiles(k, j) = selection.counts[j] > 0 ? value : std::nan("");
    }
  }
  return quantiles;
}

}  // namespace hasten::algorithms
