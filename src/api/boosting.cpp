#include "hasten/boosting.hpp"

#include <cmath>
#include <set>

#include "algorithms/blocks.hpp"
#include "algorithms/boosting/bins.hpp"
#include "algorithms/boosting/booster.hpp"
#include "algorithms/boosting/intercepts.hpp"
#include "api/boosting_checks.hpp"
#include "api/checks.hpp"
#include "api/front.hpp"
#include "api/session.hpp"
#include "core/phase.hpp"

namespace hasten {

struct Trainer::State {
  Session session;
  BoostingParameters parameters;
  std::vector<std::vector<LabelledRows>> sets{};
  std::unique_ptr<algorithms::Booster> booster{};
  std::set<std::tuple<Index, MetricKind, double>> checked_metrics{};
  bool started = false;

  const algorithms::ScoredRows& scored_set(Index number) {
    require(started, "the trainer has not been started");
    require(number >= 0 && number < std::ssize(sets), "there is no such set of rows");
    resume();
    return booster->scored_set(number);
  }

  void require_round(double learning_rate) const {
    require(started, "the trainer has not been started");
    require(learning_rate >= 0 && std::isfinite(learning_rate),
            "the learning rate must be finite, and not negative");
  }

  /// The caller may have used the device since the last call.
  Backend& resume() {
    session.backend().memory->follow_caller();
    return session.backend();
  }
};

Trainer::Trainer(const Context& context, std::span<const LabelledBlocks> sets,
                 BoostingParameters parameters)
    : state_(new State{Session(context), std::move(parameters)}) {
  require(!sets.empty() && std::ranges::none_of(sets, &LabelledBlocks::empty),
          "there must be rows to train on, and a block in each set");
  const Index columns = sets[0][0].X.columns();
  check_parameters(state_->parameters, columns);
  for (const LabelledBlocks given : sets) {
    require_columns(given[0].X, columns);
    check_rows(context, given, state_->parameters);
    for (LabelledRows& block : state_->sets.emplace_back(given.begin(), given.end())) {
      if (block.fetch)
        block.fetch = state_->session.streamed_input(block.X, std::move(block.fetch));
      else
        block.X = state_->session.streamed_input(block.X);
    }
  }
  const std::vector<LabelledBlocks> blocks(state_->sets.begin(), state_->sets.end());
  state_->booster =
      std::make_unique<algorithms::Booster>(state_->session.backend(), blocks, state_->parameters);
  for (Index set = 0; set < std::ssize(sets); ++set)
    require(state_->booster->set(set).total_weight > 0,
            "there are no rows, or all their weights are zero");
}

Trainer::~Trainer() = default;

std::uint64_t Trainer::fingerprint() const { return state_->booster->fingerprint(); }

std::vector<double> Trainer::estimate_intercepts() const {
  return algorithms::estimate_intercepts(state_->resume(), state_->booster->set(0),
                                         state_->parameters);
}

void Trainer::start(const Ensemble& model) {
  require_columns(state_->sets[0][0].X, model.features());
  require(model.rules() == state_->parameters.rules &&
              model.outputs() == state_->parameters.objective.outputs,
          "the model to continue has other rules or another number of outputs");
  state_->resume();
  state_->booster->start(model);
  state_->started = true;
}

void Trainer::drop_trees(double learning_rate) {
  state_->require_round(learning_rate);
  state_->resume();
  state_->booster->drop_trees(learning_rate);
}

std::span<const float> Trainer::tree_weights() const { return state_->booster->tree_weights(); }

std::vector<Tree> Trainer::boost(double learning_rate, const DenseView& gradients,
                                 const DenseView& hessians) {
  const Objective& objective = state_->parameters.objective;
  const Index rows = local_rows(state_->sets[0]);
  const bool custom = objective.loss == Loss::custom;
  require_shape(gradients, custom ? rows : 0, custom ? objective.outputs : 0, "the gradient");
  require_shape(hessians, gradients.rows, gradients.columns, "the hessian");
  state_->require_round(learning_rate);
  state_->resume();
  if (!custom) return state_->booster->boost(learning_rate);
  const Session::Copy own_gradients = state_->session.copy_in(gradients);
  const Session::Copy own_hessians = state_->session.copy_in(hessians);
  return state_->booster->boost(learning_rate, own_gradients.view, own_hessians.view);
}

double Trainer::measure(Index set, const Metric& metric) const {
  const algorithms::ScoredRows& rows = state_->scored_set(set);
  Backend& backend = state_->session.backend();
  const Phase phase(backend.context, "metrics");
  if (state_->checked_metrics.emplace(set, metric.kind, metric.parameter).second)
    check_metric(backend.context, metric, state_->sets[set], state_->parameters.objective);
  return algorithms::measure(backend, rows, state_->parameters.objective, metric);
}

void Trainer::predict(Index set, Link link, const MutableDenseView& out) const {
  const algorithms::ScoredRows& rows = state_->scored_set(set);
  require_shape(out, local_rows(rows.blocks), state_->parameters.objective.outputs, "the output");
  rows.scores->read(link, state_->session.output(out));
  state_->session.finish();
}

Ensemble fit_boosted_trees(const Context& context, LabelledBlocks rows,
                           const BoostingParameters& parameters, Index rounds,
                           double learning_rate) {
  require(rounds >= 0, "the number of rounds must not be negative");
  Trainer trainer(context, {&rows, 1}, parameters);
  Ensemble model(parameters.rules, rows.front().X.columns(), trainer.estimate_intercepts());
  trainer.start(model);
  for (Index round = 0; round < rounds; ++round) {
    for (Tree& tree : trainer.boost(learning_rate)) model.add(std::move(tree));
  }
  if (!trainer.tree_weights().empty()) model.set_weights(trainer.tree_weights());
  return model;
}

namespace {

std::vector<std::vector<double>> cuts_of(const Context& context, const DenseView& X,
                                         std::span<const Index> rows, Doubles weights,
                                         Index max_bins, algorithms::Percentiles method) {
  require(max_bins >= 2 && max_bins <= most_bins, "there must be 2 to 65535 bins");
  require(std::ranges::all_of(rows, [&](Index row) { return row >= 0 && row < X.rows; }),
          "a chosen row does not exist");
  require_weights(weights, rows.empty() ? X.rows : std::ssize(rows));
  require(std::ranges::all_of(weights, [](double weight) { return weight >= 0; }),
          "the weights must not be negative");
  Session session(context);
  Backend& backend = session.backend();
  const Phase phase(context, "quantiles");
  LabelledRows block{session.streamed_input(X), {}, weights};
  if (rows.empty()) return algorithms::percentile_cuts(backend, {&block, 1}, max_bins, method);
  Backend host = open_backend({.threads = context.threads});
  Backend& holder = block.X.dense().device.is_host() ? host : backend;
  const Workspace sample(holder, std::ssize(rows), X.columns, X.dtype);
  holder.memory->gather_rows(block.X.dense(), rows, sample.view());
  block.X = sample.view();
  return algorithms::percentile_cuts(backend, {&block, 1}, max_bins, method);
}

}  // namespace

std::vector<std::vector<double>> percentile_cuts(const Context& context, const DenseView& X,
                                                 std::span<const Index> rows, Doubles weights,
                                                 Index max_bins) {
  return cuts_of(context, X, rows, weights, max_bins, algorithms::Percentiles::averaged);
}

std::vector<std::vector<double>> midpoint_cuts(const Context& context, const DenseView& X,
                                               std::span<const Index> rows, Index max_bins) {
  return cuts_of(context, X, rows, {}, max_bins, algorithms::Percentiles::midpoint);
}

}  // namespace hasten
