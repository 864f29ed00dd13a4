#pragma once

#include "backends/cpu/boosting/row_lists.hpp"
#include "backends/cpu/boosting/scores.hpp"

namespace hasten::cpu {

class CpuGradients final : public Gradients {
 public:
  CpuGradients(const Machine& machine, const CpuScores& scores,
               const BoostingParameters& parameters);

  void compute(std::uint64_t key, const RowNumbers& numbers, double query_scale) override;
  void assign(const DenseView& gradients, const DenseView& hessians) override;
  std::pair<OrderFreeSum, Index> sum_importance(Index output, double limit) override;
  void draw(Index output, const RowDraw& draw) override;
  std::array<std::int64_t, 2> largest(Index output) override;
  GradientTotals sum(Index output, FixedScale scale) override;

  [[nodiscard]] GradientPair* pairs(Index output) const {
    return pairs_.data() + output * scores_.rows();
  }
  /// As the last draw left them.
  [[nodiscard]] GradientPair* drawn_pairs(Index output) const {
    return pairs(draws_from_copy(parameters_) ? parameters_.objective.outputs : output);
  }
  RowLists& row_lists() { return row_lists_; }

 private:
  Machine machine_;
  const CpuScores& scores_;
  const BoostingParameters& parameters_;
  Buffer<GradientPair> pairs_;
  RowLists row_lists_;
  std::vector<Range> queries_;
};

}  // namespace hasten::cpu
