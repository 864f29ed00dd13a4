// What cross-validated fits share.
#pragma once

#include "algorithms/statistics/scatter.hpp"
#include "hasten/linear_paths.hpp"

namespace hasten::algorithms {

/// Runs tasks that call kernels: side by side on the CPU, and one at a time on a GPU's queue.
void for_each_fit(Backend& backend, Index count, const std::function<void(Index)>& task);

/// Weights for all of the block's rows, under which only the given ones count.
std::vector<double> weights_within(const Block& block, std::span<const Index> rows);

/// The scatters of X and the targets, about their means. Where the held-out sets part the rows,
/// one pass over those gives all of them.
class FoldScatters {
 public:
  FoldScatters(Backend& backend, const Block& block, std::span<const Fold> folds);

  [[nodiscard]] Scatter whole() const;
  /// Calls visit(fold, train, test), perhaps for several at once. It must call no device's kernels.
  void for_each(const std::function<void(Index, Scatter, const Scatter&)>& visit) const;

 private:
  [[nodiscard]] Scatter scatter_of(std::span<const Index> rows) const;
  [[nodiscard]] Scatter merged(Range partition, Index left_out) const;

  Backend& backend_;
  const Block& block_;
  std::span<const Fold> folds_;
  std::vector<Range> partitions_;  ///< For each fold, those whose held-out rows make up all.
  std::vector<Scatter> held_out_;
};

/// Without an intercept, a model needs the scatter about zero.
Scatter as_for_fit(Scatter scatter, bool fits_intercept);

/// The weighted mean squared error of a model of one target, on the rows of a scatter.
double mean_squared_error(FactorKernels& kernels, const Scatter& rows, Index target,
                          Doubles coefficients, double intercept);

}  // namespace hasten::algorithms
