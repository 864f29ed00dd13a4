// Leaves and scores on every backend, against a plain walk on the values themselves.
#include "kernels/trees.hpp"
#include "boosting_samples.hpp"
#include "hasten/errors.hpp"
#include "kernels/trees/flat_forest.hpp"

namespace hasten::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr Index outputs = 3;

/// The first column holds categories. With `doubles`, some values are not exact in float32.
Matrix awkward_values(Shape shape, bool doubles) {
  constexpr double tiny = tiny_value;
  const double specials[] = {std::nan(""), 0,        -0.0,  infinity,  -infinity, tiny,
                             -tiny,        2 * tiny, 1e-45, -1e-45,    -0.5,      -1,
                             0x1p24,       70'000,   300.5, 0x1p24 - 1};
  Matrix values = random_matrix(shape, 3);
  RandomState random(4);
  for (Index i = 0; i < shape.rows; ++i) {
    values(i, 0) = static_cast<double>(random.below(40));
    for (Index j = 0; j < shape.columns; ++j) {
      if (random.below(6) == 0) values(i, j) = static_cast<float>(specials[random.below(16)]);
      if (doubles) values(i, j) *= 1 + 1e-12 * (static_cast<double>(random.below(3)) - 1);
    }
  }
  return values;
}

class RandomTrees {
 public:
  explicit RandomTrees(const Matrix& values) : values_(values) {}

  /// Leaves are split at random or, for a `chain`, the newest is.
  Tree grown(Index leaves, bool chain = false) {
    Tree tree = started();
    for (std::vector<std::int32_t> open{0}; std::ssize(open) < leaves;) {
      std::swap(open[chain ? open.size() - 1 - below(open.size() > 1 ? 2 : 1) : below(open.size())],
                open.back());
      const auto next = static_cast<std::int32_t>(tree.nodes.size());
      tree.nodes[open.back()] = split();
      tree.nodes[open.back()].children = {next + 1, next};
      tree.nodes.insert(tree.nodes.end(), {leaf(), leaf()});
      open.back() = next;
      open.push_back(next + 1);
    }
    return tree;
  }

  Tree symmetric(int depth) {
    Tree tree = started();
    tree.nodes.clear();
    TreeNode node;
    for (std::int32_t i = 0; i < (2 << depth) - 1; ++i) {
      if ((i & (i + 1)) == 0) node = split();
      node.children = {2 * i + 1, 2 * i + 2};
      tree.nodes.push_back(i < (1 << depth) - 1 ? node : leaf());
    }
    return tree;
  }

  Tree with_vectors(Tree tree) {
    tree.output = 1, tree.width = 2;
    for (std::size_t i = 0; i <= tree.nodes.size(); ++i) tree.leaf_vectors.push_back(leaf().value);
    return tree;
  }

  Tree with_linear_leaves(Tree tree) {
    for (std::size_t i = 0; i <= tree.nodes.size() / 2; ++i) {
      tree.linear_leaves.push_back({random_.normal()});
      for (Index left = below(3); left > 0; --left)
        tree.linear_leaves.back().terms.push_back({below(values_.columns()), random_.normal()});
    }
    return tree;
  }

 private:
  std::int32_t below(std::size_t count) { return static_cast<std::int32_t>(random_.below(count)); }
  TreeNode leaf() {
    return {.value = static_cast<float>(random_.normal()), .leaf_number = below(9) - 4};
  }

  Tree started() {
    using Members = std::vector<std::int32_t>;
    return {.nodes = {leaf()},
            .category_sets = {CategorySet({0, 2, 3, 4, 31, 32, 300}), CategorySet(Members()),
                              CategorySet({1, 17, 70'000, category_limit - 1})},
            .output = below(outputs)};
  }

  /// Thresholds fall on, and just beside, values that the rows have.
  TreeNode split() {
    const std::int32_t feature = below(values_.columns());
    const double value = values_(below(values_.rows()), feature);
    return {.value = below(2) == 0 ? value : std::nextafter(value, below(2) == 0 ? 9 : -9),
            .feature = feature,
            .category_set = feature == 0 ? below(4) - 1 : -1,
            .missing_left = below(2) == 0,
            .zero_missing = feature > 0 && below(5) == 0};
  }

  const Matrix& values_;
  RandomState random_{5};
};

struct PlainRow {
  const Ensemble& model;
  const Matrix& values;
  Index row;
  bool is_sparse;

  [[nodiscard]] double value(Index feature) const {
    const InputRules& input = model.input();
    const double given = values(row, feature);
    if (is_sparse && std::isnan(given) && input.absent_is_zero) return 0;
    const double read = input.rounds_to_float32 ? static_cast<float>(given) : given;
    return input.flushes_tiny && !is_sparse && std::abs(read) <= tiny_value ? 0 : read;
  }

  [[nodiscard]] std::int32_t leaf(const Tree& tree) const {
    std::int32_t at = 0;
    while (!tree.nodes[at].is_leaf()) {
      const TreeNode& node = tree.nodes[at];
      const double x = value(node.feature);
      bool right = model.rules() == Rules::xgboost ? x >= node.value : !(x <= node.value);
      if (node.category_set >= 0)
        right = tree.category_sets[node.category_set].contains(
            model.input().truncates_categories ? std::trunc(x) : x);
      if (std::isnan(x) || (node.zero_missing && std::abs(x) <= tiny_value))
        right = !node.missing_left;
      at = node.children[right];
    }
    return at;
  }

  [[nodiscard]] double score(const Tree& tree, std::int32_t at, Index k) const {
    if (tree.width == 1 && tree.linear_leaves.empty()) return tree.nodes[at].value;
    const Index place =
        std::count_if(tree.nodes.begin(), tree.nodes.begin() + at, std::mem_fn(&TreeNode::is_leaf));
    if (tree.width > 1) return tree.leaf_vectors[place * tree.width + k];
    double sum = tree.linear_leaves[place].constant;
    for (const LinearTerm& term : tree.linear_leaves[place].terms) {
      if (std::isnan(value(term.feature))) return tree.nodes[at].value;
      sum += term.coefficient * value(term.feature);
    }
    return sum;
  }
};

/// The sums must agree to the bit.
void check_walks(Backend& backend, const Ensemble& model, Range trees, const Matrix& values,
                 const Table& X) {
  const Workspace sums(backend, X.rows(), outputs);
  backend.trees->predict(model, trees, X, {}, sums.view());
  const Matrix scores = sums.read();
  std::vector<std::int32_t> leaves(X.rows() * trees.count);
  const auto memory = backend.memory->allocate(4 * std::ssize(leaves));
  backend.trees->predict_leaves(model, trees, X, static_cast<std::int32_t*>(memory.get()));
  backend.memory->download(memory.get(), leaves.data(), 4 * std::ssize(leaves));
  for (Index i = 0; i < X.rows(); i += i < 70 ? 1 : 7) {
    const PlainRow row{model, values, i, X.is_sparse()};
    std::vector expected(model.intercepts().begin(), model.intercepts().end());
    for (Index t = 0; t < trees.count; ++t) {
      const Tree& tree = model.trees()[trees.first + t];
      const std::int32_t at = row.leaf(tree);
      const std::int32_t number = tree.nodes[at].leaf_number;
      CHECK(leaves[i * trees.count + t] == (number < 0 ? at : number));
      for (Index k = 0; k < tree.width; ++k) {
        double& sum = expected[tree.output + k] += row.score(tree, at, k);
        if (model.rules() == Rules::xgboost) sum = static_cast<float>(sum);
      }
    }
    for (Index k = 0; k < outputs; ++k) CHECK_NEAR(scores(i, k), expected[k], 0);
  }
}

std::vector<Ensemble> each_kind_of_model(Index features) {
  const std::vector<double> start{0.5, -1, 2};
  return {
      {Rules::xgboost, features, start, {}},
      {Rules::scikit_learn, features, start},
      {Rules::scikit_learn, features, start, {.rounds_to_float32 = true, .absent_is_zero = true}},
      {Rules::scikit_learn,
       features,
       start,
       {.absent_is_zero = true, .flushes_tiny = true, .truncates_categories = true}}};
}

KERNEL_TEST(trees_of_every_shape_score_as_a_plain_walk_does) {
  for (const bool doubles : {false, true}) {
    const Matrix values = awkward_values({1100, 5}, doubles);
    RandomTrees make(values);
    for (Ensemble& model : each_kind_of_model(values.columns())) {
      for (const Index leaves : {1, 2, 3, 16, 17, 33, 64, 65, 129, 256, 257, 1024, 1025, 7})
        model.add(make.grown(leaves));
      for (const int depth : {1, 6, 8, 9, 11}) model.add(make.symmetric(depth));
      model.add(make.grown(200, true));
      for (const Index leaves : {1, 40, 300}) model.add(make.with_vectors(make.grown(leaves)));
      for (Index t = 0; t < 40; ++t) model.add(make.grown(60));
      if (model.input().flushes_tiny) model.add(make.with_linear_leaves(make.grown(30)));
      const Range all{0, std::ssize(model.trees())};
      const auto check = [&](const Table& X) { check_walks(backend, model, all, values, X); };
      if (!doubles) for_each_form(backend, values, false, check);
      check(Compressed(values).table());
      for (const Index rows : {1, 5, 16, 17, 300, 1100}) {
        for (const Range trees : {all, Range{3, 19}, Range{7, 1}, Range{9, 0}})
          check_walks(backend, model, trees, values, values.view().slice_rows(0, rows));
      }
    }
  }
}

KERNEL_TEST(shallow_trees_without_categories_score_as_a_plain_walk_does) {
  for (const int depth : {1, 4, 10}) {
    const Matrix values = awkward_values({90, 70 / depth}, true);
    RandomTrees make(values);
    for (Ensemble& model : each_kind_of_model(values.columns())) {
      for (Index t = 0; t < 34; ++t) {
        Tree tree = t % 4 == 3 ? make.grown(1 + t % (depth + 1)) : make.symmetric(depth);
        for (TreeNode& node : tree.nodes) node.category_set = -1;
        if (depth == 4) tree.output = 0;
        model.add(tree);
      }
      check_walks(backend, model, {0, 34}, values, Compressed(values).table());
      for (const Index rows : {1, 90})
        check_walks(backend, model, {2, 23}, values, values.view().slice_rows(0, rows));
    }
  }
}

KERNEL_TEST(many_features_and_huge_trees_score_as_a_plain_walk_does) {
  const Matrix values = awkward_values({520, 900}, true);
  RandomTrees make(values);
  for (Ensemble& model : each_kind_of_model(values.columns())) {
    for (Index t = 0; t < 80; ++t) model.add(make.grown(100));
    if (model.rules() == Rules::xgboost) {
      model.add(make.symmetric(17));
      CHECK(!FlatForest<std::uint32_t>(model.rules(), model.trees()).fits);
    }
    const Range all{0, std::ssize(model.trees())};
    check_walks(backend, model, all, values, values.view());
    check_walks(backend, model, all, values, Compressed(values).table());
  }
}

KERNEL_TEST(responses_follow_their_formulas) {
  using enum Response;
  const std::vector<double> raw{0.3, -800, 750, -2, 0, 750};
  const Ensemble model(Rules::scikit_learn, 1, {1.2, -1599, 1501, -3, 1, 1501});
  const std::vector<double> divisors(6, 4);
  const std::vector<double> offsets{-0.3, -0.5, -0.5, -0.5, -0.5, -0.5};
  const auto soft = [](double x) { return x > 40 ? x : std::log1p(std::exp(x)); };
  const auto check = [&](Response response, double slope, Index group, const auto& expected) {
    const Matrix X(2, 1);
    const Workspace out(backend, 2, response == class_number ? 1 : 6);
    backend.trees->predict(model, {}, X.view(), {{}, divisors, 2, offsets, response, slope, group},
                           out.view());
    const Matrix found = out.read();
    for (Index k = 0; k < found.columns(); ++k)
      CHECK_NEAR(found(1, k), expected(k), std::min(1e-300 + 1e-14 * std::abs(expected(k)), 1.0));
  };
  check(identity, 1, 0, [&](Index k) { return raw[k]; });
  check(sigmoid, 2, 0, [&](Index k) { return 1 / (1 + std::exp(-2 * raw[k])); });
  check(exponential, -1, 0, [&](Index k) { return std::exp(-raw[k]); });
  check(step, 1, 0, [&](Index k) { return raw[k] > 0 ? 1.0 : 0.0; });
  check(softplus, 1, 0, [&](Index k) { return soft(raw[k]); });
  check(signed_square, 1, 0, [&](Index k) { return raw[k] * std::abs(raw[k]); });
  check(softmax, 1, 0, [&](Index k) { return raw[k] == 750 ? 0.5 : 0; });
  check(softmax, 1, 2, [&](Index k) { return 1 / (1 + std::exp(raw[k ^ 1] - raw[k])); });
  check(sorted, 1, 0, [&](Index k) { return std::array{-800.0, -2.0, 0.0, 0.3, 750.0, 750.0}[k]; });
  check(class_number, 1, 0, [&](Index) { return 2.0; });
  check(expectiles, 1, 0, [&](Index k) {
    double sum = raw[0];
    for (Index i = 1; i <= k; ++i) sum += 1e-6 + soft(raw[i]);
    return sum;
  });
}

KERNEL_TEST(a_refused_value_is_named_by_its_column) {
  for (const double refused : {std::nan(""), -infinity}) {
    Matrix values = random_matrix({700, 4}, 1);
    values(333, 2) = refused;
    for (const bool refuses_nan : {false, true}) {
      const Ensemble model(Rules::scikit_learn, 4, {0},
                           {.refuses_infinity = !refuses_nan, .refuses_nan = refuses_nan});
      for_each_form(backend, values, true, [&](const Table& X) {
        std::string message;
        try {
          backend.trees->predict(model, {}, X, {}, Workspace(backend, 700, 1).view());
        } catch (const InvalidInput& error) {
          message = error.what();
        }
        CHECK(message.starts_with("column 2 ") == (refuses_nan == std::isnan(refused)));
      });
    }
  }
}

}  // namespace
}  // namespace hasten::testing
