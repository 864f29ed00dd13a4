// One model, however the rows are split, on any backend, and under any cap on memory.
#include <filesystem>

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
  std::vector<double> flags{};
  std::vector<double> times{};   ///< With ties; negative if censored.
  std::vector<double> bounds{};  ///< Two for each row, as are the targets.
  std::vector<double> targets{};

  Sample() {
    for (Index i = 0; i < rows; ++i) {
      amounts.push_back(std::exp(values(i, 0) / 2 + values(i, 1) * values(i, 2) / 4));
      classes.push_back(amounts[i] > 1.5 ? 2 : amounts[i] > 0.8 ? 1 : 0);
      values(i, 4) = std::floor(std::abs(values(i, 4)) * 4 + classes[i]);
      flags.push_back(amounts[i] * std::exp(values(i, 3)) > 1 ? 1 : 0);
      times.push_back(std::ceil(8 * amounts[i]) * (i % 3 == 0 ? -1 : 1));
      bounds.push_back(i % 4 == 1 ? 0 : amounts[i]);
      bounds.push_back(i % 4 == 2 ? HUGE_VAL : i % 4 == 0 ? amounts[i] : 2 * amounts[i]);
      targets.insert(targets.end(), {amounts[i], values(i, 3) - amounts[i]});
      weights[i] *= 0.1;
      if (values(i, 3) > 1) values(i, 1) = std::nan("");
      if (values(i, 3) < 0) values(i, 2) = 0;
    }
  }
};

struct Case {
  BoostingParameters parameters;
  Metric metric;
};

std::vector<Case> with_bins(std::vector<Case> all) {
  for (Case& each : all) {
    BinningOptions& binning = each.parameters.binning;
    binning = {binning.max_bins == 256 ? 32 : binning.max_bins, {-1, -1, -1, -1, 0}};
    each.parameters.tree.min_child_weight = 0.01;
    if (each.parameters.rules == Rules::xgboost) continue;
    binning.categories.back() = 40;
    binning.cuts.resize(5);
    for (int k = 0; k < 12; ++k) {
      for (int j = 0; j < 5; ++j) binning.cuts[j].push_back(j < 4 ? 0.3 * (k - 6) : k);
    }
  }
  return all;
}

std::vector<Case> cases() {
  return with_bins(
      {{{}, {MetricKind::rmse}},
       {{.objective = {.loss = Loss::gamma},
         .sampling = {.seed = 4, .rows = 0.6, .features_by_node = 0.7}},
        {MetricKind::mae}},
       {{.objective = {.loss = Loss::quantile, .outputs = 2, .quantiles = {0.2, 0.9}},
         .sampling = {.rows = 0.8}},
        {MetricKind::quantile}},
       {{.objective = {.loss = Loss::softmax, .outputs = 3},
         .sampling = {.rows = 0.4, .method = RowSampling::gradient_based}},
        {MetricKind::auc}},
       {{.objective = {.loss = Loss::ndcg, .ranking = {.draws_pairs = true, .pairs = 2}}},
        {MetricKind::ndcg}},
       {{.tree = {.growth = Growth::lossguide, .max_depth = 0, .max_leaves = 50}},
        {MetricKind::mape}},
       {{.objective = {.loss = Loss::cox}}, {MetricKind::cox_nloglik, Link::exponential}},
       {{.objective = {.loss = Loss::absolute, .outputs = 2, .targets = 2},
         .sampling = {.rows = 0.7},
         .parallel_trees = 2},
        {MetricKind::mae}},
       {{.objective = {.outputs = 2, .targets = 2}, .dropout = {.rate = 0.5, .at_least_one = true}},
        {MetricKind::rmse}}});
}

/// The other losses, metrics and options.
std::vector<Case> more_cases() {
  using enum MetricKind;
  const auto every_other = [](const std::vector<std::int32_t>& path) {
    return std::vector<std::int32_t>{path.empty() ? 0 : path.back() % 2 + 1, 4};
  };
  const TreeOptions counted{
      .growth = Growth::lossguide, .max_depth = 0, .max_leaves = 31, .min_child_rows = 20};
  TreeOptions chosen = counted;
  chosen.choose_features = every_other;
  return with_bins(
      {{{.binning = {.max_bins = 3000}, .tree = {.max_depth = 0, .l2 = 0}}, {mphe}},
       {{.objective = {.loss = Loss::squared_log}, .tree = {.max_leaves = 21, .one_hot_below = 99}},
        {rmsle, Link::exponential}},
       {{.objective = {.loss = Loss::absolute}, .tree = {.monotone = {1, 0, -1, 0, 0}}},
        {gamma_deviance, Link::exponential}},
       {{.objective = {.loss = Loss::pseudo_huber},
         .tree = {.l1 = 0.1,
                  .max_step = 0.6,
                  .max_split_categories = 3,
                  .interactions = {{0, 4}, {1, 2, 4}}}},
        {gamma_nloglik}},
       {{.objective = {.loss = Loss::poisson},
         .sampling = {.features_by_tree = 0.8,
                      .features_by_level = 0.8,
                      .feature_weights = {3, 0, 0, 0, 1}}},
        {poisson_nloglik, Link::exponential}},
       {{.objective = {.loss = Loss::tweedie}}, {tweedie_nloglik, Link::exponential, 1.5}},
       {{.objective = {.loss = Loss::logistic, .positive_weight = 2}}, {aucpr, Link::sigmoid}},
       {{.objective = {.loss = Loss::logistic}}, {logloss, Link::sigmoid}},
       {{.objective = {.loss = Loss::hinge}}, {error, Link::step, 0.5}},
       {{.objective = {.loss = Loss::map, .ranking = {.pairs = 3}}}, {map, Link::identity, 4}},
       {{.objective = {.loss = Loss::aft}}, {aft_nloglik}},
       {{.objective = {.loss = Loss::aft, .noise = Noise::logistic}},
        {interval_regression_accuracy}},
       {{.objective = {.loss = Loss::aft, .noise = Noise::extreme, .noise_scale = 1.5}},
        {aft_nloglik}},
       {{.objective = {.loss = Loss::pairwise}}, {pre, Link::identity, 4}},
       {{Rules::scikit_learn, {.loss = Loss::softmax, .outputs = 3}, {}, counted},
        {half_multinomial}},
       {{Rules::scikit_learn, {.loss = Loss::absolute}, {}, counted}, {half_squared}},
       {{Rules::scikit_learn, {.loss = Loss::logistic}, {}, chosen}, {half_binomial}}});
}

const std::vector<double>& labels_for(const Sample& sample, const Objective& objective) {
  const Loss loss = objective.loss;
  if (objective.targets > 1) return sample.targets;
  if (loss == Loss::cox) return sample.times;
  if (loss == Loss::aft) return sample.bounds;
  if (loss == Loss::softmax || loss == Loss::ndcg) return sample.classes;
  const bool binary =
      loss == Loss::logistic || loss == Loss::hinge || loss == Loss::map || loss == Loss::pairwise;
  return binary ? sample.flags : sample.amounts;
}

/// Every number of the intercepts, the trees and the metrics. If `deals`, the ranks take the blocks
/// in turn, and fetch them.
std::vector<double> fitted(Backend& backend, const Table& X, const Sample& sample, bool weighted,
                           const Case& given, std::span<const Index> cuts, bool deals = false) {
  const BoostingParameters& parameters = given.parameters;
  std::vector<std::vector<Index>> queries(cuts.size());
  std::vector<LabelledRows> blocks;
  for (std::size_t b = 0; b + 1 < cuts.size(); ++b) {
    const Communicator& ranks = *backend.context.communicator;
    if (deals && static_cast<int>(b) % ranks.size() != ranks.rank()) continue;
    // Queries also end wherever a block may.
    for (Index i = cuts[b]; parameters.objective.ranks() && i < cuts[b + 1]; ++i) {
      if (i % 10 == 0 || i == 1 || i == 777) queries[b].push_back(0);
      ++queries[b].back();
    }
    const Index count = cuts[b + 1] - cuts[b];
    const Index labels = parameters.objective.labels_per_row();
    blocks.push_back(
        {X.slice_rows(cuts[b], count),
         slice(labels_for(sample, parameters.objective), cuts[b] * labels, count * labels),
         slice(weighted ? Doubles(sample.weights) : Doubles(), cuts[b], count),
         {},
         queries[b]});
    if (!deals) continue;
    blocks.back().first_row = cuts[b];
    blocks.back().fetch = [part = blocks.back().X] { return part; };
  }
  const LabelledBlocks sets[] = {blocks, blocks};
  algorithms::Booster booster(backend, sets, parameters);
  std::vector<double> numbers =
      algorithms::estimate_intercepts(backend, booster.set(0), parameters);
  // From the hinge loss's own intercept, only one class has a gradient, and nothing splits.
  if (parameters.objective.loss == Loss::hinge) numbers = {0};
  booster.start(Ensemble(parameters.rules, X.columns(), numbers));
  for (int round = 0; round < 2; ++round) {
    for (const Tree& tree : booster.boost(0.5, {}, {})) {
      CHECK(tree.nodes.size() > 15);
      for (const TreeNode& node : tree.nodes)
        numbers.insert(numbers.end(), {node.value, 1.0 * node.feature, 1.0 * node.children[0],
                                       1.0 * node.missing_left});
      for (const NodeRecord& record : tree.records)
        numbers.insert(numbers.end(), {record.gain, record.cover, 1.0 * record.rows});
      for (const CategorySet& set : tree.category_sets)
        numbers.insert(numbers.end(), set.members().begin(), set.members().end());
    }
    // The first set's scores come from the partition, and the second's from walking the trees.
    for (const Index set : {0, 1})
      numbers.push_back(algorithms::measure(backend, booster.scored_set(set), parameters.objective,
                                            given.metric));
    CHECK(numbers.back() == numbers.end()[-2]);
  }
  return numbers;
}

constexpr std::array<Index, 2> whole{0, rows};

/// A GPU adds up a query's pairs in fixed point.
void check_same(const Backend& backend, const Case& given, Doubles found, Doubles expected) {
  const bool exact = backend.context.device.is_host() || !given.parameters.objective.ranks();
  const double tolerance = exact ? 0 : 1e-5;
  describe("metric " + std::to_string(static_cast<int>(given.metric.kind)));
  CHECK(found.size() == expected.size());
  for (std::size_t i = 0; i < found.size(); ++i)
    CHECK_NEAR(found[i], expected[i], tolerance * (1 + std::abs(expected[i])));
}

KERNEL_TEST(boosting_does_not_depend_on_blocks_or_ranks) {
  const Sample sample;
  const Compressed compressed(sample.values);
  Backend alone = open_backend({.threads = 1});
  for (const Case& each : cases()) {
    for (const bool weighted : {false, true}) {
      const auto expected = fitted(alone, sample.values.view(), sample, weighted, each, whole);
      for (const Table& X : {Table(sample.values.view()), compressed.table()}) {
        const auto found = on_three_ranks([&](Communicator& communicator) {
          Backend own = open_backend(
              {.device = backend.context.device, .threads = 2, .communicator = &communicator});
          return fitted(own, X, sample, weighted, each, uneven_cuts(communicator.rank(), rows));
        });
        check_same(backend, each, found, expected);
      }
    }
  }
}

KERNEL_TEST(boosting_does_not_depend_on_where_blocks_are_kept) {
  const Sample sample;
  const Compressed compressed(sample.values);
  const std::vector<Index> cuts{0, 1, 130, 400, 400, 500, 777, 900, rows};
  Backend alone = open_backend({.threads = 1});
  for (Case each : cases()) {
    const auto expected = fitted(alone, sample.values.view(), sample, true, each, whole);
    each.parameters.spill = {1000, std::filesystem::temp_directory_path()};
    for (const Table& X : {Table(sample.values.view()), compressed.table()}) {
      if (X.is_sparse() && each.parameters.rules != Rules::xgboost) continue;
      const auto found = on_three_ranks([&](Communicator& communicator) {
        Backend own = open_backend(
            {.device = backend.context.device, .threads = 2, .communicator = &communicator});
        return fitted(own, X, sample, true, each, cuts, true);
      });
      check_same(backend, each, found, expected);
    }
  }
}

KERNEL_TEST(boosting_does_not_depend_on_the_backend_or_the_cap) {
  const Sample sample;
  const Workspace resident(backend, sample.values, DType::float32);
  Backend alone = open_backend({.threads = 1});
  for (const auto& list : {cases(), more_cases()}) {
    for (Case each : list) {
      const auto expected = fitted(alone, sample.values.view(), sample, true, each, whole);
      for (const Index bytes : {1, 60'000, 1 << 28}) {
        each.parameters.tree.histogram_bytes = bytes;
        // An unlimited tree would take thousands of steps with two histograms.
        if (bytes < 1 << 28 && each.parameters.binning.max_bins > 256) continue;
        check_same(backend, each, fitted(backend, resident.view(), sample, true, each, whole),
                   expected);
      }
    }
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
  const LabelledBlocks sets[] = {{&set, 1}};
  const auto refuses = [&](const BoostingParameters& parameters) {
    return throws<InvalidInput>([&] { const Trainer trainer({}, sets, parameters); });
  };
  CHECK(refuses({.objective = {.loss = Loss::logistic}}) && refuses({.binning = {.max_bins = 1}}));
  CHECK(refuses({.tree = {.monotone = {1}}}) && refuses({.rules = Rules::scikit_learn}));
  Trainer trainer({}, sets, {});
  CHECK(throws<InvalidInput>([&] { trainer.boost(1); }));
  CHECK(throws<InvalidInput>([&] { trainer.start(Ensemble(Rules::xgboost, 4, {0})); }));
}

}  // namespace
}  // namespace hasten::testing
