// Exact order statistics of values that are spread over blocks and ranks.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/boosting.hpp"

namespace hasten::algorithms {

/// Whether the rows of any rank have weights; one with no rows cannot tell.
bool has_weights(const Context& context, LabelledBlocks blocks);

/// The weight of all rows on all ranks.
double total_weight(const Context& context, LabelledBlocks blocks);

/// The power of two that makes weights into integers whose sum cannot overflow.
double weight_scale(double total_weight);

/// `SortedGroups` for the rows of all ranks. Every rank must ask the same questions.
class RankedGroups {
 public:
  /// `dtype` is that of the values.
  RankedGroups(const Context& context, std::unique_ptr<SortedGroups> local, DType dtype);

  [[nodiscard]] Index size() const { return std::ssize(totals_); }
  [[nodiscard]] std::int64_t total(Index group) const { return totals_[group]; }
  [[nodiscard]] std::vector<std::int64_t> missing_rows() const;
  /// For each group, up to most[group] of its distinct values, from the lowest.
  [[nodiscard]] std::vector<std::vector<double>> distinct(std::span<const Index> most) const;
  /// Asks for the lowest value at which a group's weight reaches `weight`, or else its highest.
  [[nodiscard]] RankedValue query(Index group, std::int64_t weight) const {
    return {.group = group, .through = std::clamp<std::int64_t>(weight, 1, totals_[group])};
  }
  void select(std::span<RankedValue> queries) const;

 private:
  void weigh(std::span<RankedValue> queries) const;
  [[nodiscard]] std::vector<double> bracket(std::span<const RankedValue> queries) const;
  template <class T>
  void bisect(std::span<RankedValue> queries) const;

  const Context& context_;
  std::unique_ptr<SortedGroups> local_;
  DType dtype_;
  std::vector<std::int64_t> own_totals_;
  std::vector<std::int64_t> totals_;
};

/// NumPy's interpolation, with its rounding.
inline double between(double low, double high, double share) {
  return share < 0.5 ? low + (high - low) * share : high - (high - low) * (1 - share);
}

/// The constant that minimises an absolute or quantile loss in each group, as the library of the
/// rules estimates it. It is NaN for a group that weighs nothing.
std::vector<double> best_constants(const RankedGroups& groups, const BoostingParameters& parameters,
                                   Index output, bool weighted);

}  // namespace hasten::algorithms
