// The driver of gradient boosting, for every backend and both libraries' rules.
#pragma once

#include "algorithms/boosting/dropout.hpp"
#include "algorithms/boosting/metrics.hpp"
#include "algorithms/boosting/tree_builder.hpp"
#include "kernels/backend.hpp"

namespace hasten::algorithms {

/// As `Trainer`, on checked input. The backend, the blocks and the parameters outlive it.
class Booster {
 public:
  Booster(Backend& backend, std::span<const LabelledBlocks> sets,
          const BoostingParameters& parameters);
  Booster(const Booster&) = delete;
  Booster& operator=(const Booster&) = delete;
  ~Booster() = default;

  void start(const Ensemble& model);
  void drop_trees(double learning_rate);
  /// The caller's own derivatives are in the backend's memory.
  std::vector<Tree> boost(double learning_rate, const DenseView& gradients = {},
                          const DenseView& hessians = {});
  [[nodiscard]] std::uint64_t fingerprint() const;
  [[nodiscard]] std::span<const float> tree_weights() const {
    return dropout_ ? dropout_->weights() : std::span<const float>();
  }
  /// Its scores may lag behind the trees.
  [[nodiscard]] const ScoredRows& set(Index number) const { return sets_[number]; }
  /// The same, with its present scores.
  const ScoredRows& scored_set(Index number);

 private:
  void number_rows(LabelledBlocks blocks);
  [[nodiscard]] RowDraw choose_rows(Index output, std::uint64_t key) const;
  [[nodiscard]] TreeSetup prepare_tree(Index output) const;
  void derive(const DenseView& gradients, const DenseView& hessians);
  void grow(const TreeSetup& tree);
  void settle_leaves(BuiltTree& built, double learning_rate);

  Backend& backend_;
  const Context& context_;
  const BoostingParameters& parameters_;
  bool weighted_;
  Bins bins_;
  TrainingSetup setup_;
  std::vector<ScoredRows> sets_;
  Training training_;
  std::optional<Dropout> dropout_;
  std::shared_ptr<void> jumps_;
  RowNumbers numbers_;
  double query_scale_ = 1;
  Index trees_ = 0;  ///< So far, those of the first model included.
};

}  // namespace hasten::algorithms
