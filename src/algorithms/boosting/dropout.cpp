#include "algorithms/boosting/dropout.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "collective/collective.hpp"

namespace hasten::algorithms {
namespace {

enum DropoutStream : std::uint8_t { skip_stream, last_resort_stream, first_tree_stream };

std::vector<double> largest_starts(const Context& context, LabelledBlocks blocks,
                                   Doubles intercepts) {
  std::vector<double> largest;
  for (const double intercept : intercepts) largest.push_back(std::abs(intercept));
  for (const LabelledRows& block : blocks) {
    for (std::size_t first = 0; first < block.margins.size(); first += largest.size()) {
      for (std::size_t k = 0; k < largest.size(); ++k)
        largest[k] = std::max(largest[k], std::abs(block.margins[first + k]));
    }
  }
  context.communicator->allreduce(largest, Reduction::maximum);
  return largest;
}

}  // namespace

Dropout::Dropout(const Context& context, const BoostingParameters& parameters,
                 std::span<const ScoredRows> sets, const Ensemble& model)
    : parameters_(parameters),
      sets_(sets),
      intercepts_(model.intercepts().begin(), model.intercepts().end()) {
  for (const ScoredRows& set : sets)
    sums_.push_back({largest_starts(context, set.blocks, intercepts_)});
  for (const Tree& tree : model.trees()) keep(tree);
}

void Dropout::keep(Tree tree) {
  if (tree.width > 1) throw InvalidInput("dropout does not take trees with vector leaves");
  double largest = 0;
  for (const TreeNode& node : tree.nodes) {
    if (!node.is_leaf()) continue;
    if (!std::isfinite(node.value)) throw InvalidInput("a leaf's value is NaN or infinite");
    largest = std::max(largest, std::abs(node.value));
  }
  largest_leaves_.push_back(largest);
  weights_.push_back(std::exchange(tree.weight, 1));
  tree.records = {};
  trees_.push_back(std::move(tree));
}

std::vector<Index> Dropout::choose(std::uint64_t key) const {
  const DropoutOptions& options = parameters_.dropout;
  const Index count = std::ssize(weights_);
  if (count == 0 || keyed_uniform(key, skip_stream) < options.skip) return {};
  const auto share_of = [&](Index t) { return options.by_weight ? double{weights_[t]} : 1.0; };
  double total = 0;
  for (Index t = 0; t < count; ++t) total += share_of(t);
  std::vector<Index> dropped;
  for (Index t = 0; t < count; ++t) {
    if (keyed_uniform(key, first_tree_stream + t) * total <
        options.rate * static_cast<double>(count) * share_of(t))
      dropped.push_back(t);
  }
  if (!dropped.empty() || !options.at_least_one) return dropped;
  double rest = keyed_uniform(key, last_resort_stream) * total;
  Index last_resort = 0;
  while (last_resort + 1 < count && (rest -= share_of(last_resort)) > 0) ++last_resort;
  return {last_resort};
}

void Dropout::begin_round(std::uint64_t key, double learning_rate) {
  if (new_weight_) return;
  const std::vector<Index> dropped = choose(key);
  // In XGBoost's precision.
  const float step = static_cast<float>(learning_rate) /
                     static_cast<float>(parameters_.objective.outputs * parameters_.parallel_trees);
  const bool as_forest = parameters_.dropout.as_forest;
  const double old_parts = as_forest ? 1 : static_cast<double>(dropped.size());
  const double all_parts = as_forest ? 1.0 + step : static_cast<float>(old_parts) + step;
  for (const Index t : dropped) weights_[t] *= static_cast<float>(old_parts / all_parts);
  new_weight_ = dropped.empty() ? 1 : static_cast<float>(1 / all_parts);
  update(0, dropped);
}

void Dropout::end_round(std::span<Tree> trees) {
  const float weight = std::exchange(new_weight_, std::nullopt).value_or(1);
  for (Tree& tree : trees) {
    tree.weight = weight;
    keep(tree);
  }
}

void Dropout::catch_up(Index set) {
  if (set > 0 || !new_weight_) update(set, {});
}

/// They depend on the present trees alone, and seldom change as more are added.
std::vector<float> Dropout::scales_for(const Sums& sums) const {
  std::vector<double> bounds = sums.largest_starts;
  for (std::size_t t = 0; t < trees_.size(); ++t)
    bounds[trees_[t].output] += largest_leaves_[t] * std::max(std::abs(weights_[t]), 1.0F);
  std::vector<float> scales;
  for (const double bound : bounds) {
    if (bound > std::numeric_limits<float>::max())
      throw InvalidInput("the scores overflow: the labels, margins or learning rate are extreme");
    constexpr int least_exponent = -64;
    const int exponent = std::ilogb(std::max(bound, std::ldexp(1.0, least_exponent - 1))) + 1;
    const auto steps = static_cast<int>(round_up(exponent - least_exponent, 8));
    scales.push_back(std::ldexp(1.0F, 61 - least_exponent - steps));
  }
  return scales;
}

void Dropout::update(Index set, std::span<const Index> dropped) {
  Scores& scores = *sets_[set].scores;
  Sums& sums = sums_[set];
  if (std::vector<float> scales = scales_for(sums); scales != sums.scales) {
    scores.reset(intercepts_);
    scores.start_sums(scales);
    sums.scales = std::move(scales);
    sums.weights.clear();
  }
  const auto is_dropped = [&](Index t) { return std::ranges::binary_search(dropped, t); };
  std::vector<Index> changed;
  for (Index t = 0; t < std::ssize(trees_); ++t) {
    if (t >= std::ssize(sums.weights) || sums.weights[t] != weights_[t] || is_dropped(t))
      changed.push_back(t);
  }
  std::ranges::stable_sort(changed, {}, [&](Index t) { return trees_[t].output; });
  sums.weights.resize(trees_.size());
  std::vector<Tree> trees;
  std::vector<Reweighing> weights;
  for (const Index t : changed) {
    trees.push_back(trees_[t]);
    weights.push_back({sums.weights[t], weights_[t], is_dropped(t) ? 0 : weights_[t]});
    sums.weights[t] = weights_[t];
  }
  scores.reweigh(trees, weights);
}

}  // namespace hasten::algorithms
