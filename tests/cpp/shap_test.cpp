// Against Shapley's definition, summed over every set of features.
#include "kernels/trees/shap.hpp"

#include <bit>

#include "boosting_samples.hpp"

namespace hasten::testing {
namespace {

constexpr Index features = 9;

/// Mostly one long path, on which features come again. Some nodes have no cover.
Tree deep_tree(RandomState& random, Index splits, Index output) {
  Tree tree{.nodes = {{random.normal()}}, .records = {{}}, .output = output};
  tree.category_sets.emplace_back(std::vector<std::int32_t>{1, 3});
  for (std::int32_t leaf = 0; splits-- > 0;) {
    const auto next = static_cast<std::int32_t>(tree.nodes.size());
    const auto feature = static_cast<std::int32_t>(random.below(features));
    tree.nodes[leaf] = {0.5 + static_cast<double>(random.below(4)),
                        feature,
                        {next, next + 1},
                        feature == 0 ? 0 : -1,
                        random.below(2) == 0};
    for (int side = 0; side < 2; ++side) {
      tree.nodes.push_back({random.normal()});
      tree.records.push_back({.cover = static_cast<double>(random.below(9))});
    }
    leaf = random.below(8) > 0 ? next + static_cast<std::int32_t>(random.below(2)) : 0;
    while (!tree.nodes[leaf].is_leaf()) leaf = tree.nodes[leaf].children[random.below(2)];
  }
  return tree;
}

double expected_given(const Tree& tree, std::int32_t at, Doubles row, unsigned known) {
  const TreeNode& node = tree.nodes[at];
  if (node.is_leaf()) return node.value;
  const auto side = [&](bool right) {
    return expected_given(tree, node.children[right], row, known);
  };
  const double value = row[node.feature];
  if ((known >> node.feature & 1) != 0)
    return side(std::isnan(value)        ? !node.missing_left
                : node.category_set >= 0 ? tree.category_sets[0].contains(value)
                                         : value > node.value);
  const double left = tree.records[node.children[0]].cover;
  const double right = tree.records[node.children[1]].cover;
  const double share = left + right > 0 ? left / (left + right) : 0.5;
  return share * side(false) + (1 - share) * side(true);
}

/// The matrix of interactions, whose rows add up to the Shapley values.
Matrix by_definition(const Ensemble& model, Index output, Doubles row) {
  std::vector<double> worth(1 << features, model.intercepts()[output]);
  for (unsigned known = 0; known < worth.size(); ++known) {
    for (const Tree& tree : model.trees())
      worth[known] += tree.output == output ? expected_given(tree, 0, row, known) : 0;
  }
  const auto weight = [](int size, Index players) {
    return std::tgamma(size + 1) * std::tgamma(players - size) / std::tgamma(players + 1);
  };
  Matrix values(features + 1, features + 1);
  values(features, features) = worth[0];
  for (unsigned known = 0; known < worth.size(); ++known) {
    const int size = std::popcount(known);
    const double alone = size < features ? weight(size, features) : 0;
    const double paired = size + 1 < features ? weight(size, features - 1) / 2 : 0;
    for (Index i = 0; i < features; ++i) {
      const auto gain = [&](unsigned set) { return worth[set | 1U << i] - worth[set]; };
      values(i, i) += alone * gain(known);
      for (Index j = 0; j < features; ++j) {
        if (j == i) continue;
        const double half = paired * (gain(known | 1U << j) - gain(known));
        values(i, j) += half;
        values(i, i) -= half;
      }
    }
  }
  return values;
}

KERNEL_TEST(shap_values_are_those_of_the_definition) {
  constexpr Index side = features + 1;
  const Matrix values = random_codes(37, std::vector<Index>(features, 5), 0.1);
  const Compressed compressed(values);
  const Workspace resident(backend, values, DType::float32);
  RandomState random(1);
  for (const Rules rules : {Rules::xgboost, Rules::scikit_learn}) {
    Ensemble model(rules, features, {0.5, -1});
    for (const Index splits : {0, 1, 2, 7, 60, 61})
      model.add(deep_tree(random, splits, splits % 2));
    const auto explained = [&](const Table& X, bool interactions) {
      const ShapPlan plan(model, {0, 6}, {}, {features}, interactions);
      const Workspace out(backend, X.rows(), 2 * plan.values_per_output());
      backend.trees->explain(model, plan, X, out.view());
      return out.read();
    };
    for (const Table& X :
         {Table(resident.view()), compressed.table(), Table(values.view()).slice_rows(0, 2)}) {
      const Matrix singles = explained(X, false);
      const Matrix pairs = explained(X, true);
      for (Index row = 0; row < X.rows(); row += 7) {
        const Matrix expected =
            by_definition(model, row % 2, values.values().subspan(row * features, features));
        for (Index i = 0; i < side; ++i) {
          double sum = 0;
          for (Index j = 0; j < side; ++j) {
            CHECK_NEAR(pairs(row, (row % 2 * side + i) * side + j), expected(i, j), 1e-12);
            sum += expected(i, j);
          }
          CHECK_NEAR(singles(row, row % 2 * side + i), sum, 1e-12);
        }
      }
    }
  }
}

}  // namespace
}  // namespace hasten::testing
