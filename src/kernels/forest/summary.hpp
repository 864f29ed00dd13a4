#pragma once

#include <cmath>

#include "kernels/forest.hpp"

namespace hasten {

struct HostLog2 {
  double operator()(double value) const { return std::log(value) / std::log(2.0); }
};

using HostScorecard = Scorecard<double, HostLog2>;

/// Some rows, and beside each its weight and, optionally, its one target.
struct WeightedRows {
  std::span<const std::int32_t> rows;
  const double* weights = nullptr;
  const double* targets = nullptr;

  [[nodiscard]] Index size() const { return std::ssize(rows); }
  [[nodiscard]] WeightedRows part(Index first, Index count) const {
    return {rows.subspan(first, count), weights + first,
            targets != nullptr ? targets + first : nullptr};
  }
  /// Calls visit(place, weight, target) for each row.
  template <class Visit>
  void for_each(const TreeTargets& all, Index output, const Visit& visit) const {
    const Index count = size();
    for (Index i = 0; targets != nullptr && i < count; ++i) visit(i, weights[i], targets[i]);
    for (Index i = 0; targets == nullptr && i < count; ++i)
      visit(i, weights[i], all.values[rows[i] * all.outputs + output]);
  }
};

/// Summarises sets of rows, in host memory.
class Summarizer {
 public:
  explicit Summarizer(const ForestSetup& setup);

  NodeSummary operator()(const WeightedRows& rows, double* sums) const;
  /// `squares` is the weighted sum of the squared targets; the Poisson criterion is not for this.
  [[nodiscard]] double impurity(double weight, const double* sums, double squares) const;
  /// Of each output's sums.
  [[nodiscard]] const std::vector<std::int32_t>& ends() const { return ends_; }

 private:
  [[nodiscard]] double deviance(const WeightedRows& rows, double weight, const double* sums) const;

  const ForestSetup& setup_;
  std::vector<std::int32_t> ends_;
};

}  // namespace hasten
