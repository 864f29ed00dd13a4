#include "core/buffer.hpp"
#include "core/linalg.hpp"
#include "samples.hpp"

namespace hasten::testing {
namespace {

Matrix shifted(Matrix values, Doubles shift) {
  for (Index i = 0; i < values.rows(); ++i) add_scaled(values.row(i), shift, -1);
  return values;
}

/// a bᵀ
Matrix plain_product(const Matrix& a, const Matrix& b) {
  Matrix result(a.rows(), b.rows());
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < b.rows(); ++j) result(i, j) = dot(a.row(i), b.row(j));
  }
  return result;
}

KERNEL_TEST(gram_matches_a_plain_loop) {
  for (const Shape shape : {Shape{1, 1}, {5, 3}, {700, 29}, {4200, 68}, {4100, 7}, {210, 310}}) {
    const Matrix values = random_matrix(shape, 1, 1e4, 0);
    const std::vector<double> shift(shape.columns, 1e4 + 0.25);
    const Matrix columns = transposed(shifted(values, shift));
    const Matrix expected = plain_product(columns, columns);
    for_each_form(backend, values, false, [&](const Table& X) {
      for (const DType arithmetic : {DType::float32, DType::float64}) {
        if (arithmetic == DType::float32 && X.dtype() != arithmetic) continue;
        const Gram gram = backend.products->gram(X, shift, arithmetic, {});
        check_close(gram.products, expected, error_of(backend, arithmetic));
        for (Index j = 0; j < shape.columns; ++j) {
          CHECK_NEAR(gram.sums[j], sum(columns.row(j)),
                     error_of(backend, arithmetic) * static_cast<double>(shape.rows));
        }
      }
    });
  }
}

KERNEL_TEST(gram_takes_weights_and_more_columns) {
  for (const auto& [shape, extra] : {std::pair<Shape, Index>{{1, 1}, 1},
                                     {{700, 29}, 0},
                                     {{1100, 100}, 1},
                                     {{300, 63}, 3},
                                     {{70, 113}, 14},
                                     {{45, 126}, 2},
                                     {{40, 130}, 1},
                                     {{130, 5}, 70}}) {
    const Index width = shape.columns + extra;
    const Matrix joint = random_matrix({shape.rows, width}, 12, 3, 0.3);
    const auto weights = random_weights(extra % 2 == 0 ? shape.rows : 0, 13);
    const auto check = [&, extra = extra](const Table& X) {
      const std::vector<double> shift(X.is_sparse() ? 0 : width, 2.25);
      const Matrix columns = transposed(shifted(joint, shift));
      Matrix weighted = columns;
      for (Index at = 0; at < width * X.rows(); ++at)
        weighted.data()[at] *= value_or(weights, at % X.rows(), 1);
      const Matrix expected = plain_product(weighted, columns);
      const Workspace beside(backend, joint.view().slice_columns(X.columns(), extra), X.dtype());
      for (const DType arithmetic : {X.dtype(), DType::float64}) {
        const Gram gram = backend.products->gram(X, shift, arithmetic, {beside.view(), weights});
        check_close(gram.products, expected, error_of(backend, arithmetic));
        for (Index j = 0; j < width; ++j) {
          CHECK_NEAR(gram.sums[j], sum(weighted.row(j)),
                     4 * error_of(backend, arithmetic) * static_cast<double>(X.rows()));
        }
      }
    };
    for_each_form(backend, Matrix(joint.view().slice_columns(0, shape.columns)), true, check);
  }
}

KERNEL_TEST(few_vectors_multiply_from_either_side) {
  for (const auto& [shape, count] :
       {std::pair<Shape, Index>{{1500, 3}, 1}, {{70, 300}, 1}, {{333, 41}, 2}, {{200, 70}, 10}}) {
    const Matrix values = random_matrix(shape, 14, 1, 0.5);
    const Matrix right = random_matrix({count, shape.columns}, 15);
    const Matrix left = random_matrix({shape.rows, count}, 16);
    const std::vector<double> shift(shape.columns, 0.3);
    const Matrix images = plain_product(values, right);
    const Matrix crossed = plain_product(transposed(left), transposed(shifted(values, shift)));
    for_each_form(backend, values, true, [&](const Table& X) {
      check_close(backend.products->cross(Workspace(backend, left).view(), X, shift), crossed,
                  wide_error(backend));
    });
    for_each_form_or_csr(backend, values, [&](const Table& X) {
      const Workspace out(backend, X.rows(), right.rows());
      CHECK(backend.products->project(X, {.weights = right.view().transposed()}, out.view()));
      check_close(out.read(), images, wide_error(backend));
    });
  }
}

KERNEL_TEST(gram_and_cross_take_sparse_rows) {
  for (const Shape shape : {Shape{3, 2}, {3000, 30}, {150, 900}, {91, 259}, {40, 1130}}) {
    const Matrix values = random_matrix(shape, 2, 1, 0.7);
    const Matrix shift = random_matrix({1, shape.columns}, 3);
    const Matrix factors = random_matrix({shape.rows, shape.columns % 100 > 10 ? 3 : 70}, 4);
    const Matrix expected =
        plain_product(transposed(factors), transposed(shifted(values, shift.row(0))));
    for_each_form(backend, values, true, [&](const Table& X) {
      for (const DType type : {X.dtype(), DType::float64}) {
        const Matrix found =
            backend.products->cross(Workspace(backend, factors, type).view(), X, shift.row(0));
        check_close(found, expected, error_of(backend, type));
      }
      if (!X.is_sparse() || shape.columns > 100) return;
      const Matrix columns = transposed(values);
      const Gram gram = backend.products->gram(X, {}, DType::float64, {});
      check_close(gram.products, plain_product(columns, columns), 1e-13);
      CHECK_NEAR(gram.sums[1], sum(columns.row(1)), 1e-10);
    });
  }
}

KERNEL_TEST(many_vectors_meet_unshifted_sparse_rows) {
  for (const auto& [shape, width] :
       {std::pair<Shape, Index>{{2, 3}, 9}, {{4000, 20}, 12}, {{90, 150}, 35}}) {
    const Matrix values = random_matrix(shape, 2, 1, 0.7);
    const Matrix left = random_matrix({shape.rows, width}, 4);
    const Matrix right = random_matrix({shape.columns, width}, 5);
    const Matrix crossed = plain_product(transposed(left), transposed(values));
    const Matrix images = plain_product(values, transposed(right));
    for_each_form(backend, values, true, [&](const Table& X) {
      if (!X.is_sparse()) return;
      check_close(backend.products->cross(left.view(), X, {}), crossed, 1e-13);
      Matrix out(images.rows(), images.columns());
      CHECK(backend.products->project(X, {.weights = right.view()}, out.mutable_view()));
      check_close(out, images, 1e-13);
    });
  }
}

KERNEL_TEST(projection_matches_a_plain_loop) {
  for (const auto& [shape, width] : {std::pair<Shape, Index>{{1, 1}, 1},
                                     {{2, 37}, 5},
                                     {{203, 3}, 1},
                                     {{99, 7}, 4},
                                     {{301, 19}, 50},
                                     {{70, 600}, 9},
                                     {{33, 259}, 3}}) {
    const Matrix values = random_matrix(shape, 5, 3, 0.5);
    const Matrix axes = random_matrix({width, shape.columns}, 6);
    const Matrix by_columns = transposed(axes);
    const Matrix extras = random_matrix({2, width}, 7);
    const std::vector<double> shift(shape.columns, 1.0 / 3);
    Matrix expected = plain_product(shifted(values, shift), axes);
    for (Index i = 0; i < shape.rows; ++i) {
      for (Index j = 0; j < width; ++j)
        expected(i, j) = expected(i, j) * extras(0, j) + extras(1, j);
    }
    for_each_form(backend, values, true, [&, width = width](const Table& X) {
      for (const DType type : {X.dtype(), DType::float64}) {
        for (const DenseView& weights : {axes.view().transposed(), by_columns.view()}) {
          const Workspace out(backend, X.rows(), width, type);
          CHECK(backend.products->project(X, {shift, weights, extras.row(0), extras.row(1)},
                                          out.view()));
          check_close(out.read(), expected, 2 * error_of(backend, type));
        }
      }
    });
  }
}

KERNEL_TEST(distances_and_quadratic_forms_match_plain_loops) {
  for (const Shape shape : {Shape{2, 1}, {40, 3}, {270, 37}}) {
    const Matrix values = random_matrix(shape, 8, 100);
    Matrix points = random_matrix({19, shape.columns}, 9, 100);
    points.set_row(3, values.row(1));
    const Matrix form = random_matrix({shape.columns, shape.columns}, 10);
    const Matrix centered = shifted(values, points.row(0));
    const Matrix images = plain_product(centered, form);
    Matrix distances(shape.rows, points.rows());
    Matrix forms(shape.rows, 1);
    for (Index i = 0; i < shape.rows; ++i) {
      forms(i, 0) = dot(images.row(i), centered.row(i));
      for (Index j = 0; j < points.rows(); ++j)
        distances(i, j) = std::sqrt(squared_distance(values.row(i), points.row(j)));
    }
    for_each_form(backend, values, false, [&](const Table& X) {
      const Workspace out(backend, shape.rows, points.rows());
      CHECK(backend.products->distances(X, points.view(), out.view()));
      check_close(out.read(), distances, 10 * wide_error(backend));
      CHECK(out.read()(1, 3) == 0);
      const Workspace column(backend, shape.rows, 1);
      CHECK(backend.products->quadratic_form(X.dense(), points.row(0), form.view(), column.view()));
      check_close(column.read(), forms, wide_error(backend));
    });
  }
}

KERNEL_TEST(bad_values_show_in_products) {
  for (const Index rows : {1, 50}) {
    for (const double value : {double{NAN}, double{INFINITY}}) {
      Matrix values = random_matrix({rows, 5}, 11);
      values(rows - 1, 4) = value;
      const Matrix zeros(5, 5);
      for_each_form(backend, values, true, [&](const Table& X) {
        const Workspace out(backend, rows, 5, X.dtype());
        CHECK(!backend.products->project(X, {.weights = zeros.view()}, out.view()));
        CHECK(!backend.products->distances(X, zeros.view(), out.view()));
        CHECK(!std::isfinite(trace(backend.products->gram(X, {}, X.dtype(), {}).products)));
      });
    }
  }
}

}  // namespace
}  // namespace hasten::testing
