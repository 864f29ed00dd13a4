#include <numeric>

#include "algorithms/blocks.hpp"
#include "algorithms/forest/sampling.hpp"
#include "kernels/forest/bins.hpp"
#include "kernels/forest/summary.hpp"
#include "samples.hpp"

namespace hasten::testing {
namespace {

/// The lowest weighted impurity of two sides, over every cut of every column.
double plain_best(const ForestSetup& setup, const Matrix& values, const RowSample& sample) {
  const Summarizer summarize(setup);
  std::vector<double> sums(setup.width());
  double best = std::numeric_limits<double>::infinity();
  for (Index j = 0; j < values.columns(); ++j) {
    std::vector<Index> order(sample.rows.size());
    std::iota(order.begin(), order.end(), 0);
    const auto value = [&](Index place) { return values(sample.rows[place], j); };
    std::ranges::sort(order, {}, value);
    RowSample sorted;
    for (const Index place : order) {
      sorted.rows.push_back(sample.rows[place]);
      sorted.weights.push_back(sample.weights[place]);
    }
    const WeightedRows rows{sorted.rows, sorted.weights.data()};
    for (Index left = 1; left < rows.size(); ++left) {
      const Index right = rows.size() - left;
      if (value(order[left - 1]) == value(order[left]) ||
          std::min(left, right) < setup.growth.min_leaf_rows)
        continue;
      const NodeSummary a = summarize(rows.part(0, left), sums.data());
      const NodeSummary b = summarize(rows.part(left, right), sums.data());
      best = std::min(best, a.weight * a.impurity + b.weight * b.impurity);
    }
  }
  return best;
}

KERNEL_TEST(a_node_gets_the_split_of_a_plain_search) {
  struct Case {
    Index rows;
    Criterion criterion;
    Index classes;
    Index outputs;
    Index min_leaf_rows;
  };
  for (const auto& [rows, criterion, classes, outputs, min_leaf_rows] :
       {Case{9, Criterion::gini, 2, 1, 1},
        {70, Criterion::entropy, 3, 2, 4},
        {500, Criterion::gini, 5, 1, 1},
        {40, Criterion::poisson, 0, 1, 2},
        {500, Criterion::squared_error, 0, 1, 30},
        {200, Criterion::squared_error, 0, 3, 1}}) {
    Matrix values = random_matrix({rows, 3}, 1);
    for (double& value : values.values()) value = std::clamp(std::round(30 * value), -100.0, 100.0);
    Matrix y = random_matrix({rows, outputs}, 2);
    for (double& value : y.values())
      value = classes > 0 ? std::fmod(std::floor(std::abs(7 * value)), static_cast<double>(classes))
                          : std::abs(value);
    const Workspace X(backend, values, DType::float32);
    const std::vector<Index> class_counts(classes > 0 ? outputs : 0, classes);
    const TreeGrowth growth{
        .criterion = criterion, .max_features = 3, .min_leaf_rows = min_leaf_rows};
    ForestSetup setup{
        X.view(), {y.values(), outputs, class_counts}, growth, std::max<Index>(classes, 1), 1};
    std::vector<std::uint32_t> counts;
    RowSample sample;
    algorithms::RowDraws({rows}, rows).sample(backend.context, setup, 3, counts, sample);
    const double expected = plain_best(setup, values, sample);

    std::vector<double> cuts(200);
    std::iota(cuts.begin(), cuts.end(), -99.5);
    for (const bool is_binned : {false, true}) {
      if (!is_binned && !backend.context.device.is_host()) continue;
      setup.cuts.assign(is_binned ? 3 : 0, cuts);
      const auto table = backend.forests->code(setup);
      const auto splitter = backend.forests->splitter(setup, *table);
      std::vector<double> sums(3 * setup.width());
      const OpenNode root{
          .summary = Summarizer(setup)({sample.rows, sample.weights.data()}, sums.data()),
          .sums = sums.data()};
      splitter->start(sample, 1);
      NodeSplit split;
      splitter->split({&root, 1}, &split, sums.data() + setup.width());
      const auto& [left, right] = split.sides;
      CHECK_NEAR(left.weight * left.impurity + right.weight * right.impurity, expected,
                 1e-10 * (1 + expected));
      DecisionNode node{1, 2, split.feature, split.threshold};
      splitter->finish({&node, 1});
      CHECK(left.rows == std::ranges::count_if(sample.rows, [&](Index row) {
              return values(row, node.feature) <= node.threshold;
            }));
    }
  }
}

TEST(an_order_of_features_has_each_once) {
  for (const std::uint32_t features : {1U, 2U, 3U, 28U, 64U, 1000U}) {
    for (std::uint64_t key = 0; key < 20; ++key) {
      const FeatureOrder order(key, features);
      std::vector<int> seen(features);
      for (std::uint32_t turn = 0; turn < features; ++turn) CHECK(seen.at(order[turn])++ == 0);
    }
  }
}

}  // namespace
}  // namespace hasten::testing
