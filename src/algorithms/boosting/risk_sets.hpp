// Cox's partial likelihood. A row's derivatives depend on every row that outlived it, so each rank
// goes through the hazards of all ranks' rows, on the host. Sums are cut by the count of rows
// alone.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/boosting.hpp"

namespace hasten::algorithms {

/// As in XGBoost, tied rows share Breslow's risk set, but each counts only the tied events up to
/// itself, in the order of the rows; and weights multiply the derivatives, but not the hazards.
class RiskSets {
 public:
  /// The backend and the blocks outlive it.
  RiskSets(Backend& backend, LabelledBlocks blocks);

  /// From equal scores.
  double newton_step();
  void derive(Scores& scores, Gradients& gradients);
  /// For each event.
  double mean_loss(Scores& scores, Link link);

 private:
  /// What the sums over a block of rows start from.
  struct Carry {
    double later = 0;   ///< The hazards of the blocks that follow.
    double tied = 0;    ///< The risk of the rows whose time began in an earlier block.
    double first = 0;   ///< Over earlier events: 1 / risk,
    double second = 0;  ///< and its square.
  };

  static constexpr Index block_rows = 2048;

  [[nodiscard]] Chunks blocks_in_time() const { return {order_.size(), block_rows}; }
  [[nodiscard]] bool begins_time(Index position) const;
  void load(Scores& scores, Link link);
  void add_up_hazards();
  /// For each row of a block, the hazards of all with its time or a later one.
  void find_risks(Index block, double* risks) const;
  void fill_pairs();

  Backend& backend_;
  LabelledBlocks blocks_;
  Range own_;  ///< Among the rows of all ranks, in rank order.
  Index events_ = 0;
  Buffer<std::uint64_t> order_;  ///< By time: its bits, whether it is an event's, and the row.
  Buffer<float> hazards_;        ///< In that order.
  Buffer<GradientPair> pairs_;   ///< Of the local rows.
  std::vector<Carry> carries_;
};

}  // namespace hasten::algorithms
