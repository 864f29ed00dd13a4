#include "algorithms/pca/dimension.hpp"

#include <cmath>
#include <numbers>

#include "core/constants.hpp"
#include "core/linalg.hpp"

namespace hasten::algorithms {
namespace {

Index by_variance_fraction(Doubles values, double fraction) {
  const double total = sum(values);
  double explained = 0;
  for (Index i = 0; i < std::ssize(values); ++i) {
    explained += values[i] / total;
    if (!(explained <= fraction)) return i + 1;
  }
  return std::ssize(values);
}

/// Equation 30 of Minka, "Automatic choice of dimensionality for PCA" (2000). Its sums over pairs
/// grow by one row from each rank to the next, so all ranks together take quadratic time.
Index by_evidence(Doubles values, double rows) {
  constexpr double negligible = 1e-15;
  constexpr double pi = std::numbers::pi;
  std::vector<double> variance(values.begin(), values.end());
  scale(variance, 1 / (rows - 1));
  const Index size = std::ssize(variance);
  Index best = 0;
  double best_evidence = -infinity;
  double prior = 0;
  double log_kept = 0;
  double log_pairs = 0;
  for (Index rank = 1; rank < size && variance[rank - 1] >= negligible; ++rank) {
    const double newest = variance[rank - 1];
    const auto kept = static_cast<double>(rank);
    const auto dropped = static_cast<double>(size - rank);
    prior += std::lgamma((dropped + 1) / 2) - std::log(pi) * (dropped + 1) / 2 - std::numbers::ln2;
    log_kept += std::log(newest);
    for (Index j = rank; j < size; ++j) log_pairs += std::log(newest - variance[j]);
    for (Index i = 0; i < rank - 1; ++i) log_pairs += std::log(1 / newest - 1 / variance[i]);
    const double noise = std::max(negligible, sum(Doubles(variance).subspan(rank)) / dropped);
    double log_against_noise = 0;
    for (Index i = 0; i < rank; ++i) log_against_noise += std::log(1 / noise - 1 / variance[i]);
    const double pairs = (kept + dropped) * kept - kept * (kept + 1) / 2;
    const double log_hessian = log_pairs + dropped * log_against_noise + pairs * std::log(rows);
    const double evidence = prior - rows / 2 * (log_kept + dropped * std::log(noise)) +
                            std::log(2 * pi) * (pairs + kept) / 2 - log_hessian / 2 -
                            kept * std::log(rows) / 2;
    if (evidence > best_evidence) {
      best = rank;
      best_evidence = evidence;
    }
  }
  return best;
}

}  // namespace

Index choose_dimension(const PcaParameters& parameters, Doubles values, double rows) {
  return parameters.size == PcaSize::minka
             ? by_evidence(values, rows)
             : by_variance_fraction(values, parameters.variance_fraction);
}

}  // namespace hasten::algorithms
