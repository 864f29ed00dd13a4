#pragma once

#include <cmath>

#include "kernels/forest.hpp"

namespace hasten {

struct HostLog2 {
  double operator()(double value) const { return std::log(value) / std::log(2.0); }
};

using HostScorecard = Scorecard<double, HostLog2>;

/// Summarises sets of rows, in host memory.
class Summarizer {
 public:
  explicit Summarizer(const ForestSetup& setup);

  NodeSummary operator()(std::span<const std::int32_t> rows, const double* weights,
                         double* sums) const;
  /// `squares` is the weighted sum of the squared targets; the Poisson criterion is not for this.
  [[nodiscard]] double impurity(double weight, const double* sums, double squares) const;
  /// Of each output's sums.
  [[nodiscard]] const std::vector<std::int32_t>& ends() const { return ends_; }

 private:
  [[nodiscard]] double deviance(std::span<const std::int32_t> rows, const double* weights,
                                double weight, const double* sums) const;

  const ForestSetup& setup_;
  std::vector<std::int32_t> ends_;
};

}  // namespace hasten
