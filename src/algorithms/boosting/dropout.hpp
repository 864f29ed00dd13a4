// The weights of DART's trees, and the scores that follow from them. A round walks only the trees
// whose weights change. The sums are integers, so taking a tree out leaves no trace, and a fit that
// resumes from a model has the scores of one that never stopped.
#pragma once

#include "algorithms/boosting/metrics.hpp"

namespace hasten::algorithms {

class Dropout {
 public:
  /// The parameters and the sets outlive it. The first set is trained on.
  Dropout(const Context& context, const BoostingParameters& parameters,
          std::span<const ScoredRows> sets, const Ensemble& model);

  /// Drops trees from the training rows' scores, unless the round has already begun.
  void begin_round(std::uint64_t key, double learning_rate);
  /// Gives the new trees their weight.
  void end_round(std::span<Tree> trees);
  /// Scores lag behind until they are asked for, so that new trees can share a walk with the next
  /// round's dropped ones.
  void catch_up(Index set);

  [[nodiscard]] std::span<const float> weights() const { return weights_; }

 private:
  /// What a set's exact sums hold.
  struct Sums {
    std::vector<double> largest_starts;  ///< For each output, over the intercept and the margins.
    std::vector<float> scales{};
    std::vector<float> weights{};
  };

  void keep(Tree tree);
  [[nodiscard]] std::vector<Index> choose(std::uint64_t key) const;
  [[nodiscard]] std::vector<float> scales_for(const Sums& sums) const;
  /// `dropped` is in rising order.
  void update(Index set, std::span<const Index> dropped);

  const BoostingParameters& parameters_;
  std::span<const ScoredRows> sets_;
  std::vector<double> intercepts_;
  std::vector<Sums> sums_;
  std::vector<Tree> trees_;  ///< With a weight of 1.
  std::vector<float> weights_;
  std::vector<double> largest_leaves_;
  std::optional<float> new_weight_;  ///< Once a round has begun.
};

}  // namespace hasten::algorithms
