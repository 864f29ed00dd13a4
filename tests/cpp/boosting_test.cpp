// One model, however the rows are split, on any instruction set, and under any cap on memory.
#include "algorithms/boosting/bins.hpp"
#include "algorithms/boosting/intercepts.hpp"
#include "api/session.hpp"
#include "boosting_samples.hpp"
#include "hasten/errors.hpp"
#include "thread_ranks.hpp"

namespace hasten::testing {
namespace {

constexpr Index rows = 3000;

struct Sample {
  Matrix values = random_matrix({rows, 5}, 1);
  std::vector<double> weights = random_weights(rows, 2);
  std::vector<double> amounts{};
  std::vector<double> classes{};

  Sample() {
    for (Index i = 0; i < rows; ++i) {
      amounts.push_back(std::exp(values(i, 0) / 2 + values(i, 1) * values(i, 2) / 4));
      classes.push_back(amounts[i] > 1.5 ? 2 : amounts[i] > 0.8 ? 1 : 0);
      values(i, 4) = std::floor(std::abs(values(i, 4)) * 4 + classes[i]);
      weights[i] *= 0.1;
      if (values(i, 3) > 1) values(i, 1) = std::nan("");
      if (values(i, 3) < 0) values(i, 2) = 0;
    }
  }
};

struct Case {
  BoostingParameters parameters;
  MetricKind metric;
};

std::vector<Case> cases() {
  std::vector<Case> all{
      {{}, MetricKind::rmse},
      {{.objective = {.loss = Loss::gamma},
        .sampling = {.seed = 4, .rows = 0.6, .features_by_node = 0.7}},
       MetricKind::mae},
      {{.objective = {.loss = Loss::quantile, .outputs = 2, .quantiles = {0.2, 0.9}},
        .sampling = {.rows = 0.8}},
       MetricKind::quantile},
      {{.objective = {.loss = Loss::softmax, .outputs = 3},
        .sampling = {.rows = 0.4, .method = RowSampling::gradient_based}},
       MetricKind::auc},
      {{.objective = {.loss = Loss::ndcg, .ranking = {.draws_pairs = true, .pairs = 2}}},
       MetricKind::ndcg},
      {{.tree = {.growth = Growth::lossguide, .max_depth = 0, .max_leaves = 50}},
       MetricKind::mape}};
  for (Case& each : all) {
    each.parameters.binning = {32, {-1, -1, -1, -1, 0}};
    each.parameters.tree.min_child_weight = 0.01;
  }
  return all;
}

/// Every number of the intercepts, the trees and the metrics.
std::vector<double> fitted(Backend& backend, const Table& X, const Sample& sample, bool weighted,
                           const Case& given, std::span<const Index> cuts) {
  const BoostingParameters& parameters = given.parameters;
  const bool has_classes =
      parameters.objective.loss == Loss::softmax || parameters.objective.ranks();
  std::vector<std::vector<Index>> queries(cuts.size());
  std::vector<LabelledRows> blocks;
  for (std::size_t b = 0; b + 1 < cuts.size(); ++b) {
    // Queries also end wherever a block may.
    for (Index i = cuts[b]; parameters.objective.ranks() && i < cuts[b + 1]; ++i) {
      if (i % 10 == 0 || i == 1 || i == 777) queries[b].push_back(0);
      ++queries[b].back();
    }
    const Index count = cuts[b + 1] - cuts[b];
    blocks.push_back({X.slice_rows(cuts[b], count),
                      slice(has_classes ? sample.classes : sample.amounts, cuts[b], count),
                      slice(weighted ? Doubles(sample.weights) : Doubles(), cuts[b], count),
                      {},
                      queries[b]});
  }
  const LabelledBlocks sets[] = {blocks, blocks};
  algorithms::Booster booster(backend, sets, parameters);
  std::vector<double> numbers = algorithms::estimate_intercepts(backend, blocks, parameters);
  booster.start(Ensemble(Rules::xgboost, X.columns(), numbers));
  for (int round = 0; round < 2; ++round) {
    for (const Tree& tree : booster.boost(0.5, {}, {})) {
      CHECK(tree.nodes.size() > 15);
      for (const TreeNode& node : tree.nodes)
        numbers.insert(numbers.end(), {node.value, 1.0 * node.feature, 1.0 * node.children[0],
                                       1.0 * node.missing_left});
      for (const NodeRecord& record : tree.records)
        numbers.insert(numbers.end(), {record.gain, record.cover});
      for (const CategorySet& set : tree.category_sets)
        numbers.insert(numbers.end(), set.members().begin(), set.members().end());
    }
    // The first set's scores come from the partition, and the second's from walking the trees.
    for (const Index set : {0, 1})
      numbers.push_back(algorithms::measure(backend.context, booster.set(set), parameters.objective,
                                            {given.metric}));
    CHECK(numbers.back() == numbers.end()[-2]);
  }
  return numbers;
}

constexpr std::array<Index, 2> whole{0, rows};

TEST(boosting_does_not_depend_on_blocks_or_ranks) {
  const Sample sample;
  const Compressed compressed(sample.values);
  Backend alone = open_backend({.threads = 1});
  for (const Case& each : cases()) {
    for (const bool weighted : {false, true}) {
      describe("metric " + std::to_string(static_cast<int>(each.metric)) +
               (weighted ? ", weighted" : ""));
      const auto expected = fitted(alone, sample.values.view(), sample, weighted, each, whole);
      for (const Table& X : {Table(sample.values.view()), compressed.table()}) {
        CHECK(expected == on_three_ranks([&](Communicator& communicator) {
                Backend backend = open_backend({.threads = 2, .communicator = &communicator});
                return fitted(backend, X, sample, weighted, each,
                              uneven_cuts(communicator.rank(), rows));
              }));
      }
    }
  }
}

TEST(boosting_does_not_depend_on_the_instruction_set_or_the_cap) {
  const Sample sample;
  Backend alone = open_backend({.threads = 1});
  for (Case each : cases()) {
    const auto expected = fitted(alone, sample.values.view(), sample, true, each, whole);
    on_each_instruction_set([&](Backend& backend, const cpu::Machine&) {
      for (const Index bytes : {1, 60'000}) {
        each.parameters.tree.histogram_bytes = bytes;
        CHECK(expected == fitted(backend, sample.values.view(), sample, true, each, whole));
      }
    });
  }
}

TEST(bins_hold_equal_weights) {
  const Matrix values = random_matrix({20'000, 2}, 1, 0, 0.5);
  const auto weights = random_weights(values.rows(), 2);
  Backend backend = open_backend({});
  for_each_form(backend, values, false, [&](const Table& X) {
    const LabelledRows block{X, {}, weights};
    const Bins bins = algorithms::find_bins(backend, {&block, 1}, {.binning = {.max_bins = 40}});
    const Doubles cuts = bins.cuts_of(1);
    std::vector<double> held(cuts.size());
    for (Index i = 0; i < values.rows(); ++i)
      held[std::ranges::upper_bound(cuts, values(i, 1)) - cuts.begin()] += weights[i];
    // Zero has a bin of its own, and cuts one of the others in two.
    std::ranges::sort(held);
    CHECK(held.size() == 40 && held.back() > 14'000 && held[38] - held[2] <= 6);
  });
}

TEST(the_trainer_refuses_misuse) {
  const Sample sample;
  const LabelledRows set{sample.values.view(), sample.amounts};
  const auto refuses = [&](const BoostingParameters& parameters) {
    return throws<InvalidInput>([&] { const Trainer trainer({}, {&set, 1}, parameters); });
  };
  CHECK(refuses({.objective = {.loss = Loss::logistic}}) && refuses({.binning = {.max_bins = 1}}));
  CHECK(refuses({.tree = {.monotone = {1}}}) && refuses({.rules = Rules::scikit_learn}));
  Trainer trainer({}, {&set, 1}, {});
  CHECK(throws<InvalidInput>([&] { trainer.boost(1); }));
  CHECK(throws<InvalidInput>([&] { trainer.start(Ensemble(Rules::xgboost, 4, {0})); }));
}

}  // namespace
}  // namespace hasten::testing
