#include "algorithms/boosting/booster.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "algorithms/boosting/bins.hpp"
#include "algorithms/boosting/quantiles.hpp"
#include "algorithms/boosting/row_sums.hpp"
#include "core/constants.hpp"
#include "core/phase.hpp"

namespace hasten::algorithms {
namespace {

enum Stream : std::uint8_t { row_stream, feature_stream, pair_stream, drop_stream };

std::uint64_t stream_key(const BoostingParameters& parameters, Index tree, Stream stream) {
  return keyed_word(keyed_word(keyed_word(parameters.sampling.seed, 0), tree), stream);
}

/// Where every hessian is 1, their sum counts the rows.
bool needs_row_counts(const BoostingParameters& parameters, bool weighted) {
  const Objective& objective = parameters.objective;
  const bool all_ones = (objective.loss == Loss::squared || refits_leaves(objective.loss)) &&
                        !weighted && objective.positive_weight == 1 &&
                        parameters.sampling.method == RowSampling::uniform;
  return parameters.tree.min_child_rows > 0 && !all_ones;
}

int bits_of(std::int64_t value) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value)));
}

/// A scale at which `rows` values of the largest size add up to less than 2^62.
double safe_scale(std::int64_t largest_bits, Index rows) {
  const auto largest = std::bit_cast<float>(static_cast<std::int32_t>(largest_bits));
  if (!std::isfinite(largest))
    throw InvalidInput(
        "a gradient or hessian is NaN or too large for float32: the labels, the weights or the "
        "learning rate are extreme, or the objective diverged");
  return largest == 0 ? 1 : std::ldexp(1.0, 61 - std::ilogb(largest) - bits_of(rows));
}

/// A few large values leave most of that range unused, and too few bits for the others. Given the
/// sum of the sizes, this is the factor that fills it, or 1 if there is no need.
double refinement(std::int64_t sizes, Index rows) {
  constexpr int enough_bits = 55;
  if (sizes == 0 || bits_of(sizes) >= enough_bits) return 1;
  return std::ldexp(1.0, 61 - bits_of(sizes + rows));
}

SplitRules split_rules(const TrainingSetup& setup, FixedScale scale) {
  const TreeOptions& options = setup.parameters.tree;
  const bool xgboost = setup.parameters.rules == Rules::xgboost;
  const auto fixed = [&](double hessian) {
    return static_cast<std::int64_t>(std::min(std::ceil(hessian * scale.hessian), 0x1p62));
  };
  const double least_rows = setup.counts_rows ? 0 : static_cast<double>(options.min_child_rows);
  const double least_hessian = std::max(options.min_child_weight, least_rows);
  return {
      .rules = setup.parameters.rules,
      .gradient_unit = 1 / scale.gradient,
      .hessian_unit = 1 / scale.hessian,
      .l1 = options.l1,
      .l2 = options.l2,
      .max_step = options.max_step,
      .gain_to_beat =
          xgboost ? std::max(1e-6, std::nextafter(options.min_gain, 0.0)) : options.min_gain,
      .least_hessian = std::max<std::int64_t>(fixed(least_hessian), 1),
      .least_rows = setup.counts_rows ? options.min_child_rows : 0,
      .least_searched_hessian = fixed(2 * (xgboost ? least_hessian : least_rows)),
      .one_hot_below = static_cast<std::int32_t>(std::min(options.one_hot_below, most_bins + 1)),
      .max_split_categories =
          static_cast<std::int32_t>(std::min(options.max_split_categories, most_bins + 1))};
}

}  // namespace

Booster::Booster(Backend& backend, std::span<const LabelledBlocks> sets,
                 const BoostingParameters& parameters)
    : backend_(backend),
      context_(backend.context),
      parameters_(parameters),
      weighted_(has_weights(context_, sets[0])),
      setup_{parameters, bins_, needs_row_counts(parameters, weighted_)} {
  number_rows(sets[0]);
  setup_.rows = context_.communicator->allreduce(local_rows(sets[0]), Reduction::sum);
  {
    const Phase phase(context_, "quantiles");
    for (const LabelledBlocks blocks : sets) {
      for (const LabelledRows& block : blocks) {
        if (parameters.rules == Rules::xgboost)
          backend.boosting->require_no_infinity(block.values());
      }
    }
    bins_ = find_bins(backend, sets[0], parameters);
  }
  const Phase phase(context_, "binning");
  training_ = backend.boosting->train(sets[0], setup_);
  largest_over_ranks(context_, training_.has_missing);
  for (const LabelledBlocks blocks : sets) {
    auto scores =
        sets_.empty() ? std::move(training_.scores) : backend.boosting->score(blocks, parameters);
    sets_.push_back({blocks, std::move(scores), score_type(parameters.rules),
                     total_weight(context_, blocks),
                     query_weight(context_, blocks, score_type(parameters.rules))});
  }
  if (parameters.objective.ranks())
    query_scale_ = sum_over_ranks(context_, static_cast<double>(queries_of(sets[0]).size())) /
                   sets_[0].query_weight;
}

void Booster::number_rows(LabelledBlocks blocks) {
  std::vector<Range> runs;
  for (const LabelledRows& block : blocks) runs.push_back({block.first_row, block.X.rows()});
  const std::vector<Index> firsts = place_runs(context_, runs);
  std::vector<RowNumbers::Jump> jumps;
  Index shift = numbers_.first = firsts.front();
  for (Index b = 0, row = 0; b < std::ssize(runs); row += runs[b++].count) {
    if (firsts[b] - row != shift) jumps.push_back({row, shift = firsts[b] - row});
  }
  if (jumps.empty()) return;
  const auto bytes = static_cast<Index>(std::span(jumps).size_bytes());
  jumps_ = backend_.memory->allocate(bytes);
  backend_.memory->upload(jumps.data(), jumps_.get(), bytes);
  numbers_.jumps = static_cast<const RowNumbers::Jump*>(jumps_.get());
  numbers_.jump_count = std::ssize(jumps);
}

std::uint64_t Booster::fingerprint() const {
  std::uint64_t hash = setup_.rows;
  const auto add = [&](double value) {
    hash = keyed_word(hash + std::bit_cast<std::uint64_t>(value), 0);
  };
  add(sets_[0].total_weight);
  const Index labels = parameters_.objective.labels_per_row();
  for (Index k = 0; k < labels; ++k)
    add(weighted_sum(context_, sets_[0].blocks, {k, labels},
                     [](double label) { return std::isinf(label) ? 0 : label; }));
  for (const double cut : bins_.cuts) add(cut);
  return hash;
}

void Booster::start(const Ensemble& model) {
  const Phase phase(context_, "scores");
  trees_ = std::ssize(model.trees());
  if (parameters_.dropout.drops()) {
    dropout_.emplace(context_, parameters_, sets_, model);
    return;
  }
  for (const ScoredRows& set : sets_) {
    set.scores->reset(model.intercepts());
    set.scores->add_trees(model.trees());
  }
}

void Booster::drop_trees(double learning_rate) {
  if (!dropout_) return;
  const Phase phase(context_, "scores");
  dropout_->begin_round(stream_key(parameters_, trees_, drop_stream), learning_rate);
}

const ScoredRows& Booster::scored_set(Index number) {
  if (dropout_) {
    const Phase phase(context_, "scores");
    dropout_->catch_up(number);
  }
  return sets_[number];
}

/// Gradient-based sampling needs the importance above which rows are certain, such that the chances
/// add up to the wanted number of rows. Each estimate is above the next, and soon equals it.
RowDraw Booster::choose_rows(Index output, std::uint64_t key) const {
  const SamplingOptions& sampling = parameters_.sampling;
  RowDraw draw{key, numbers_, sampling.rows};
  if (sampling.method == RowSampling::uniform || sampling.rows >= 1) return draw;
  const double wanted = sampling.rows * static_cast<double>(setup_.rows);
  double limit = infinity;
  for (int step = 0; step < 32; ++step) {
    const auto [sum, count] = training_.gradients->sum_importance(output, limit);
    const double certain = sum_over_ranks(context_, static_cast<double>(count));
    const double next = sum_over_ranks(context_, sum) / (wanted - certain);
    if (!(next > 0 && next < 0.9999 * limit)) break;
    draw.certain_importance = limit = next;
  }
  return draw;
}

TreeSetup Booster::prepare_tree(Index output) const {
  const Phase phase(context_, "gradients");
  Gradients& gradients = *training_.gradients;
  gradients.draw(output, choose_rows(output, stream_key(parameters_, trees_, row_stream)));
  auto largest = gradients.largest(output);
  largest_over_ranks(context_, largest);
  FixedScale scale{safe_scale(largest[0], setup_.rows), safe_scale(largest[1], setup_.rows)};
  const auto sum = [&] {
    GradientTotals totals = gradients.sum(output, scale);
    sum_over_ranks(context_, std::span<std::int64_t>(totals));
    return totals;
  };
  GradientTotals totals = sum();
  const FixedScale finer{refinement(totals[2], setup_.rows), refinement(totals[3], setup_.rows)};
  if (finer.gradient != 1 || finer.hessian != 1) {
    scale = {scale.gradient * finer.gradient, scale.hessian * finer.hessian};
    totals = sum();
  }
  const Index rows = totals[4];
  return {output,
          scale,
          split_rules(setup_, scale),
          {totals[0], totals[1], setup_.counts_rows ? rows : 0},
          rows,
          stream_key(parameters_, trees_, feature_stream)};
}

void Booster::grow(const TreeSetup& tree) {
  Grower& grower = *training_.grower;
  const bool alone = is_alone(context_);
  const Merge merge = [&](std::span<std::int64_t> sums) {
    const Phase phase(context_, "communication");
    allreduce(backend_, sums.data(), std::ssize(sums), Number::int64, Reduction::sum);
  };
  const std::function<void()> step = [&] {
    {
      const Phase phase(context_, "histograms and splits");
      grower.build();
      if (!alone) grower.merge_histograms(merge);
      grower.evaluate();
      grower.select();
    }
    const Phase phase(context_, "partition");
    grower.partition();
    if (!alone) grower.merge_rows(merge);
  };
  grower.start(tree);
  do {
    grower.repeat(step);
  } while (!grower.is_finished());
}

void Booster::settle_leaves(BuiltTree& built, double learning_rate) {
  std::vector<double> values;
  if (refits_leaves(parameters_.objective.loss)) {
    const RankedGroups residuals(
        context_,
        training_.grower->sort_residuals(built.leaves, weight_scale(sets_[0].total_weight)),
        sets_[0].dtype);
    values = best_constants(residuals, parameters_, built.tree.output, weighted_);
  }
  values.resize(built.leaves.size(), std::nan(""));
  for (std::size_t k = 0; k < values.size(); ++k) {
    double& value = built.tree.nodes[built.places[k]].value;
    if (!std::isnan(values[k])) value = values[k];
    value = parameters_.rules == Rules::xgboost
                ? static_cast<float>(value) * (static_cast<float>(learning_rate) /
                                               static_cast<float>(parameters_.parallel_trees))
                : value * learning_rate;
    if (!std::isfinite(value))
      throw InvalidInput("a leaf's value overflowed: the labels or the learning rate are extreme");
    values[k] = value;
  }
  if (!walks_training_rows(parameters_)) training_.grower->add_leaves(built.leaves, values);
}

void Booster::derive(const DenseView& gradients, const DenseView& hessians) {
  const Phase phase(context_, "gradients");
  if (parameters_.objective.loss == Loss::custom)
    training_.gradients->assign(gradients, hessians);
  else if (parameters_.objective.loss == Loss::cox)
    sets_[0].risk_sets(backend_).derive(*sets_[0].scores, *training_.gradients);
  else
    training_.gradients->compute(stream_key(parameters_, trees_, pair_stream), numbers_,
                                 query_scale_);
}

std::vector<Tree> Booster::boost(double learning_rate, const DenseView& gradients,
                                 const DenseView& hessians) {
  drop_trees(learning_rate);
  derive(gradients, hessians);
  const Index parallel = parameters_.parallel_trees;
  std::vector<Tree> trees;
  for (Index t = 0; t < parameters_.objective.outputs * parallel; ++t, ++trees_) {
    const Index output = t / parallel;
    const TreeSetup tree = prepare_tree(output);
    grow(tree);
    const Phase phase(context_, "leaves");
    BuiltTree built =
        build_tree(training_.grower->read(), setup_, tree.rules, training_.has_missing);
    built.tree.output = output;
    settle_leaves(built, learning_rate);
    trees.push_back(std::move(built.tree));
  }
  const Phase phase(context_, "scores");
  if (dropout_) {
    dropout_->end_round(trees);
    return trees;
  }
  for (const ScoredRows& set : std::span(sets_).subspan(walks_training_rows(parameters_) ? 0 : 1))
    set.scores->add_trees(trees);
  return trees;
}

}  // namespace hasten::algorithms
