// The M step. scikit-learn finds the means first and the covariances about those. Here one pass
// sums about the means of the step before, and is repeated only if that has cost digits.
#pragma once

#include "algorithms/statistics/scatter.hpp"
#include "kernels/mixture.hpp"

namespace hasten::algorithms {

class MixtureEstimator {
 public:
  /// One pass over the rows, with the same shares each time.
  using Pass = std::function<MixtureSums(const SumsPlan&)>;

  MixtureEstimator(Backend& backend, const DenseView& X, CovarianceType type,
                   double regularization);

  /// A model whose weights are the sums of the shares, and which has no factors yet. `means` and
  /// `weights` are guesses at the result, the second as fractions; it may be empty.
  [[nodiscard]] Mixture estimate(const Pass& pass, Matrix means, Doubles weights) const;
  /// The same where each component has one of these rows, and the other rows have no shares.
  [[nodiscard]] Mixture from_rows(const Matrix& rows) const;

  /// Returns whether the covariances were positive definite.
  bool set_factors(Mixture& model) const;

 private:
  [[nodiscard]] bool is_precise(const MixtureSums& sums, const SumsPlan& plan) const;
  [[nodiscard]] Mixture model_from(MixtureSums sums, const Matrix& origins, bool covers) const;
  [[nodiscard]] Matrix tied_covariance(Doubles shares, const Matrix& centers, bool covers) const;

  const Context& context_;
  CovarianceType type_;
  double regularization_;
  double rows_;
  Scatter whole_;  ///< Of all rows, if the type is tied.
};

}  // namespace hasten::algorithms
