#include "core/linalg.hpp"
#include "kernels/linear.hpp"
#include "samples.hpp"

namespace hasten::testing {
namespace {

/// Uneven, and without the class 1.
std::vector<std::int32_t> labels_for(Index rows, Index classes) {
  std::vector<std::int32_t> labels(rows);
  for (Index i = 0; i < rows; i += 3)
    labels[i] = static_cast<std::int32_t>(2 + i / 3 % (classes - 2));
  return labels;
}

KERNEL_TEST(class_sums_match_a_plain_loop) {
  for (const auto& [shape, count] :
       {std::pair<Shape, Index>{{1, 1}, 3}, {{30000, 2}, 4}, {{400, 37}, 40}, {{20, 300}, 3}}) {
    Matrix values = random_matrix(shape, 1, 10, 0.3);
    const bool has_negative = count == 40;
    if (has_negative) values(shape.rows - 1, shape.columns - 1) = -1;
    const auto labels = labels_for(shape.rows, count);
    const auto weights = random_weights(count == 3 ? 0 : shape.rows, 2);
    const Classes classes{labels, count, weights};
    const Matrix origins = random_matrix({count, shape.columns}, 3, 7);
    Matrix totals(count, shape.columns);
    ClassSums expected{totals, totals};
    for (Index i = 0; i < shape.rows; ++i) {
      for (Index j = 0; j < shape.columns; ++j) {
        const double gap = values(i, j) - origins(labels[i], j);
        totals(labels[i], j) += value_or(weights, i, 1) * values(i, j);
        expected.sums(labels[i], j) += value_or(weights, i, 1) * gap;
        expected.squares(labels[i], j) += value_or(weights, i, 1) * gap * gap;
      }
    }
    for_each_form_or_csr(backend, values, [&](const Table& X) {
      const ClassSums plain = backend.linear->class_sums(X, classes, {});
      check_close(plain.sums, totals, wide_error(backend));
      CHECK(plain.has_negative == has_negative);
      if (X.is_sparse()) return;
      const ClassSums found = backend.linear->class_sums(X, classes, origins);
      check_close(found.sums, expected.sums, 10 * wide_error(backend));
      check_close(found.squares, expected.squares, wide_error(backend));
    });
  }
}

KERNEL_TEST(categories_are_counted_and_scored_like_a_plain_loop) {
  const std::vector<Index> starts{0, 1, 4, 54};
  const auto labels = labels_for(900, 5);
  Matrix terms = random_matrix({5, 54}, 4);
  terms(2, 9) = -HUGE_VAL;
  std::vector<double> uneven = random_weights(900, 5);
  uneven[3] = 1e12 / 3;
  for (const auto& weights : {std::vector<double>(), uneven}) {
    Matrix values(900, 3);
    Matrix counts(5, 54);
    Matrix scores(900, 5);
    for (Index at = 0; at < 2700; ++at) {
      const Index i = at / 3;
      const Index j = at % 3;
      const Index category = i * i / 5 % (starts[j + 1] - starts[j]);
      values(i, j) = static_cast<double>(category) + (i % 2 == 0 ? 0.75 : 0);
      counts(labels[i], starts[j] + category) += value_or(weights, i, 1);
      for (Index k = 0; k < 5; ++k) scores(i, k) += terms(k, starts[j] + category);
    }
    for (const double last : {values(899, 1), 3.0, -1.0, 1e30, double{NAN}}) {
      const bool is_valid = std::exchange(values(899, 1), last) == last;
      for_each_form(backend, values, false, [&](const Table& X) {
        Matrix found(5, 54);
        const Workspace out(backend, 900, 5);
        CHECK(backend.linear->count_categories(X.dense(), {labels, 5, weights}, starts, found) ==
              is_valid);
        CHECK(backend.linear->add_categories(X.dense(), terms.view(), starts, out.view()) ==
              is_valid);
        if (!is_valid) return;
        const Matrix sums = out.read();
        for (Index at = 0; at < 270; ++at)
          CHECK_NEAR(found.data()[at], counts.data()[at], 1e-13 * counts.data()[at]);
        for (Index at = 0; at < 4500; ++at) CHECK_NEAR(sums.data()[at], scores.data()[at], 1e-12);
      });
    }
  }
}

KERNEL_TEST(squares_and_thresholds_match_plain_loops) {
  for (const auto& [shape, count] : {std::pair<Shape, Index>{{1, 1}, 1}, {{300, 37}, 11}}) {
    Matrix values = random_matrix(shape, 6, 1e4);
    const Matrix means = random_matrix({count, shape.columns}, 7, 1e4);
    const Matrix factors = random_matrix({count, shape.columns}, 8, -5);
    const double threshold = values(0, 0);
    Matrix squares(shape.rows, count);
    Matrix ones = values;
    for (double& value : ones.values()) value = value > threshold ? 1 : 0;
    for (Index i = 0; i < shape.rows; ++i) {
      for (Index at = 0; at < count * shape.columns; ++at)
        squares(i, at / shape.columns) +=
            factors.data()[at] * std::pow(values(i, at % shape.columns) - means.data()[at], 2);
    }
    for (const bool is_finite : {true, false}) {
      if (!is_finite) values.values().back() = INFINITY;
      for_each_form(backend, values, false, [&, count = count](const Table& X) {
        const Workspace sums(backend, X.rows(), count);
        const Workspace marks(backend, X.rows(), X.columns(), DType::float32);
        CHECK(backend.linear->weighted_squares(X.dense(), means, factors, sums.view()) ==
              is_finite);
        CHECK(backend.linear->binarize(X.dense(), threshold, marks.view()) == is_finite);
        if (!is_finite) return;
        check_close(sums.read(), squares, wide_error(backend));
        check_close(marks.read(), ones, 0);
      });
    }
  }
}

}  // namespace
}  // namespace hasten::testing
