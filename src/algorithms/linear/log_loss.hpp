#pragma once

#include "algorithms/blocks.hpp"
#include "hasten/linear.hpp"
#include "kernels/linear.hpp"

namespace hasten::algorithms {

/// Parameters, laid out as for `LossSums`, with the smooth part of the objective there.
struct Iterate {
  Matrix parameters;
  double value = 0;
  Matrix gradient{};
};

using OpenRows = std::function<std::unique_ptr<LogisticRows>(const Block&)>;

/// The mean log loss over all blocks and ranks, plus the L2 penalty. Without an intercept, the last
/// column of each gradient is zero. The penalties may change between evaluations.
class LogLoss {
 public:
  LogLoss(Backend& backend, Blocks blocks, const LogisticParameters& parameters,
          const LogisticSetup& setup);
  /// With another smooth loss in its place.
  LogLoss(Backend& backend, Blocks blocks, const LogisticParameters& parameters, OpenRows open);
  /// The same loss, of other data.
  [[nodiscard]] LogLoss on(Blocks blocks) const { return {backend_, blocks, parameters_, open_}; }

  [[nodiscard]] Backend& backend() const { return backend_; }
  [[nodiscard]] Blocks blocks() const { return blocks_; }
  [[nodiscard]] bool fits_intercept() const { return parameters_.fits_intercept; }
  [[nodiscard]] double total_weight() const { return weight_; }
  [[nodiscard]] Index columns() const { return blocks_.front().X.columns(); }
  /// The penalties on a column of the parameters, which may be that of the intercepts.
  [[nodiscard]] double l1(Index column) const { return parameters_.l1 * share(column) / weight_; }
  [[nodiscard]] double l2(Index column) const {
    return parameters_.l2 * share(column) * share(column) / weight_;
  }

  Iterate evaluate(Matrix parameters);
  /// Adds the part of the L2 penalty to a point's value and gradient, or with -1 takes it out.
  void add_penalty(Iterate& point, double sign) const;
  /// This and the next hold at the parameters that were last evaluated.
  Matrix hessian_product(const Matrix& direction);
  /// For a block that has just been loaded, and for as long as it is.
  LogisticRows& rows(Index number, const Block& block);

 private:
  [[nodiscard]] double share(Index column) const;
  /// The same, with nothing evaluated if the block was fetched.
  LogisticRows& open(Index number, const Block& block);
  /// Turns local sums into means, and adds the penalty's gradient at `point`.
  void finish(Matrix& sums, const Matrix& point) const;

  Backend& backend_;
  Blocks blocks_;
  const LogisticParameters& parameters_;
  OpenRows open_;
  double weight_;
  std::vector<std::unique_ptr<LogisticRows>> rows_;
  std::unique_ptr<LogisticRows> fetched_;
  Matrix evaluated_;  ///< If blocks are fetched.
};

/// Where a solver ended.
struct Minimum {
  Iterate point;
  Index iterations = 0;
  Stop stop = Stop::converged;
};

}  // namespace hasten::algorithms
