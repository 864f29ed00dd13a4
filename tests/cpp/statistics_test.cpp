#include "core/buffer.hpp"
#include "samples.hpp"

namespace hasten::testing {
namespace {

Moments plain_moments(const Matrix& values, Index column, Doubles weights) {
  Moments moments;
  long double weight = 0;
  long double sum = 0;
  long double squares = 0;
  for (const bool centered : {false, true}) {
    for (Index i = 0; i < values.rows(); ++i) {
      const double value = values(i, column);
      moments.has_nan |= std::isnan(value);
      if (std::isnan(value)) continue;
      moments.minimum = std::min(moments.minimum, value);
      moments.maximum = std::max(moments.maximum, value);
      const long double row_weight = value_or(weights, i, 1);
      if (centered) {
        squares += row_weight * (value - sum / weight) * (value - sum / weight);
      } else {
        weight += row_weight;
        sum += row_weight * value;
      }
    }
  }
  moments.weight = static_cast<double>(weight);
  moments.origin = weight > 0 ? static_cast<double>(sum / weight) : 0;
  moments.squares = weight > 0 ? static_cast<double>(squares) : 0;
  return moments;
}

void check_moments(const Backend& backend, const std::vector<Moments>& found, const Matrix& values,
                   Doubles weights) {
  for (Index j = 0; j < values.columns(); ++j) {
    const Moments expected = plain_moments(values, j, weights);
    CHECK(found[j].has_nan == expected.has_nan);
    CHECK(found[j].minimum == expected.minimum && found[j].maximum == expected.maximum);
    CHECK(found[j].weight == expected.weight);
    if (expected.weight == 0) continue;
    CHECK_NEAR(found[j].mean(), expected.origin,
               wide_error(backend) * (1 + std::abs(expected.origin)));
    CHECK_NEAR(found[j].squares, expected.squares, 100 * wide_error(backend) * expected.squares);
  }
}

KERNEL_TEST(moments_match_a_plain_loop) {
  for (const Shape shape : {Shape{1, 1}, {7, 3}, {130, 17}, {20000, 2}, {5003, 1}, {40, 530}}) {
    Matrix values = random_matrix(shape, 1, 1e4, shape.columns == 17 ? 0.6 : 0);
    for (Index i = 0; i < shape.rows && shape.columns > 1; i += 3) values(i, 1) = NAN;
    for (Index i = 0; i < shape.rows && shape.columns > 2; ++i) values(i, 2) = 0.7F;
    const auto weights = random_weights(shape.rows, 2);
    for_each_form(backend, values, true, [&](const Table& X) {
      check_moments(backend, backend.statistics->moments(X, {}), values, {});
      check_moments(backend, backend.statistics->moments(X, weights), values, weights);
      if (!X.is_sparse()) return;
      const auto by_column = random_weights(shape.columns, 3);
      check_moments(backend, backend.statistics->row_moments(X.sparse(), by_column),
                    Matrix(values.view().transposed()), by_column);
    });
  }
}

KERNEL_TEST(wide_sparse_moments_match_with_full_and_gappy_columns_among_them) {
  Matrix values = random_matrix({12, 70000}, 7, 0, 0.9);
  const Matrix far = random_matrix({12, 1}, 8, 1e4);
  for (Index i = 0; i < values.rows(); ++i) values(i, 5) = values(i, 69999) = far(i, 0);
  values(3, 40) = NAN;
  const auto weights = random_weights(values.rows(), 9);
  for_each_form(backend, values, true, [&](const Table& X) {
    if (X.is_sparse())
      check_moments(backend, backend.statistics->moments(X, weights), values, weights);
  });
}

KERNEL_TEST(a_far_row_without_weight_leaves_no_trace) {
  Matrix values = random_matrix({300, 3}, 4);
  values(0, 1) = 0x1p50;
  auto weights = random_weights(300, 5);
  weights[0] = 0;
  for_each_form(backend, values, true, [&](const Table& X) {
    check_moments(backend, backend.statistics->moments(X, weights), values, weights);
  });
}

KERNEL_TEST(one_bad_value_is_found_anywhere) {
  for (const Index place : {0, 100, 33 * 7 - 1}) {
    for (const double value : {1.0, double{NAN}, -double{INFINITY}}) {
      Matrix values = random_matrix({33, 7}, 6);
      values.values()[place] = value;
      for_each_form(backend, values, true, [&](const Table& X) {
        CHECK(backend.statistics->all_finite(X, false) == std::isfinite(value));
        CHECK(backend.statistics->all_finite(X, true) == !std::isinf(value));
      });
    }
  }
}

}  // namespace
}  // namespace hasten::testing
