// Whole trees against a plain search, which tries every split on the rows themselves.
#include <map>
#include <numeric>

#include "boosting_samples.hpp"

namespace hasten::testing {
namespace {

using Rows = std::vector<Index>;

struct Totals {
  double gradient = 0;
  double hessian = 0;
};

/// The gradients are multiples of 1/64, so that the plain sums are exact too.
class PlainSearch {
 public:
  PlainSearch(const Matrix& values, const BoostingParameters& parameters)
      : values_(values), parameters_(parameters) {
    RandomState random(3);
    for (Index i = 0; i < values.rows(); ++i) {
      const double signal =
          std::isnan(values(i, 1)) ? 1 : std::sin(values(i, 1)) + (values(i, 0) > 20 ? 1 : -1);
      gradients.push_back(
          std::round(64 * (signal + (std::isnan(values(i, 5)) ? 1 : 0) + random.normal())) / 64);
      hessians.push_back(static_cast<double>(1 + random.below(64)) / 64);
    }
  }

  /// Returns the number of leaves.
  [[nodiscard]] Index check(const Tree& tree, std::int32_t place, const Rows& rows,
                            Index depth) const {
    const TreeNode& node = tree.nodes[place];
    const TreeOptions& options = parameters_.tree;
    const Totals all = totals(rows);
    CHECK(tree.records[place].rows == std::ssize(rows) && tree.records[place].cover == all.hessian);
    if (node.is_leaf()) {
      CHECK_NEAR(node.value, -shrunk(all.gradient) / (all.hessian + options.l2), 1e-6);
      CHECK(options.max_leaves > 0 || depth == options.max_depth ||
            best_gain(rows) < options.min_gain);
      return 1;
    }
    Rows sides[2];
    for (const Index row : rows) {
      const double value = values_(row, node.feature);
      const bool right = node.category_set >= 0
                             ? tree.category_sets[node.category_set].contains(value)
                             : value >= node.value;
      sides[std::isnan(value) ? !node.missing_left : right].push_back(row);
    }
    const double best = best_gain(rows);
    CHECK_NEAR(gain(totals(sides[0]), all), best, 1e-9);
    CHECK_NEAR(tree.records[place].gain, best, 1e-6 * best);
    return check(tree, node.children[0], sides[0], depth + 1) +
           check(tree, node.children[1], sides[1], depth + 1);
  }

  std::vector<double> gradients;
  std::vector<double> hessians;

 private:
  [[nodiscard]] Totals totals(const Rows& rows) const {
    Totals sum;
    for (const Index row : rows) sum = {sum.gradient + gradients[row], sum.hessian + hessians[row]};
    return sum;
  }

  [[nodiscard]] double shrunk(double gradient) const {
    return std::copysign(std::max(std::abs(gradient) - parameters_.tree.l1, 0.0), gradient);
  }

  [[nodiscard]] double gain(Totals left, Totals all) const {
    const Totals right{all.gradient - left.gradient, all.hessian - left.hessian};
    const auto score = [&](Totals sum) {
      return std::pow(shrunk(sum.gradient), 2) / (sum.hessian + parameters_.tree.l2);
    };
    return std::min(left.hessian, right.hessian) < parameters_.tree.min_child_weight
               ? 0
               : score(left) + score(right) - score(all);
  }

  [[nodiscard]] double best_gain(const Rows& rows) const {
    const Totals all = totals(rows);
    double best = 0;
    for (Index j = 0; j < values_.columns(); ++j) {
      std::map<double, Rows> by_value;
      Rows absent;
      for (const Index row : rows)
        (std::isnan(values_(row, j)) ? absent : by_value[values_(row, j)]).push_back(row);
      const Totals missing = totals(absent);
      Totals left;
      for (const auto& [value, members] : by_value) {
        const Totals own = totals(members);
        const bool alone = parameters_.binning.categories[j] >= 0;
        left = alone ? own : Totals{left.gradient + own.gradient, left.hessian + own.hessian};
        best = std::max(
            {best, gain(left, all),
             gain({left.gradient + missing.gradient, left.hessian + missing.hessian}, all)});
      }
    }
    return best;
  }

  const Matrix& values_;
  const BoostingParameters& parameters_;
};

KERNEL_TEST(every_split_is_the_best_for_the_rows_of_its_node) {
  const Matrix values = random_codes(5000, std::array<Index, 8>{50, 9, 1, 2, 300, 1, 4, 3}, 0.15);
  const Compressed compressed(values);
  const std::vector<double> labels(values.rows());
  Rows rows(values.rows());
  std::iota(rows.begin(), rows.end(), 0);
  const TreeOptions shapes[] = {{.max_depth = 5, .min_gain = 3},
                                {.max_depth = 4,
                                 .l1 = 2,
                                 .l2 = 9,
                                 .min_gain = 1,
                                 .min_child_weight = 30,
                                 .histogram_bytes = 1},
                                {.growth = Growth::lossguide, .max_depth = 0, .max_leaves = 19}};
  for (const TreeOptions& shape : shapes) {
    const BoostingParameters parameters{.objective = {.loss = Loss::custom},
                                        .binning = {400, {-1, -1, -1, -1, -1, -1, -1, 0}},
                                        .tree = shape};
    const PlainSearch plain(values, parameters);
    const Workspace gradients(backend, Matrix(as_row(plain.gradients).transposed()));
    const Workspace hessians(backend, Matrix(as_row(plain.hessians).transposed()));
    for_each_strategy(backend, [&] {
      for (const Table& X : {Table(values.view()), compressed.table()}) {
        const LabelledRows block{X, labels};
        const LabelledBlocks blocks(&block, 1);
        algorithms::Booster booster(backend, {&blocks, 1}, parameters);
        booster.start(Ensemble(Rules::xgboost, values.columns(), {0}));
        const Index leaves =
            plain.check(booster.boost(1, gradients.view(), hessians.view())[0], 0, rows, 0);
        CHECK(shape.max_leaves > 0 ? leaves == shape.max_leaves : leaves > 8);
      }
    });
  }
}

}  // namespace
}  // namespace hasten::testing
