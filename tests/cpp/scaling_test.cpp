#include "samples.hpp"

namespace hasten::testing {
namespace {

using Kernel = std::function<bool(const MutableDenseView&)>;

/// Checks kernel(out) against expected(row, column, value), for an output of each order.
void check_mapping(Backend& backend, const Table& X, const Matrix& values, const Kernel& kernel,
                   const std::function<double(Index, Index, double)>& expected) {
  const auto check = [&](double found, Index i, Index j) {
    const double wanted = expected(i, j, values(i, j));
    CHECK_NEAR(found, wanted,
               (X.dtype() == DType::float32 ? 1e-7 : 1e-14) * (std::abs(wanted) + 1e-2));
  };
  if (X.is_sparse()) {
    const Workspace out(backend, 1, X.sparse().stored(), X.dtype());
    CHECK(kernel(out.view()));
    const Matrix found = out.read();
    for (Index i = 0; i < X.rows(); ++i) {
      for (Index e = X.sparse().offsets[i]; e < X.sparse().offsets[i + 1]; ++e)
        check(found(0, e), i, X.sparse().indices[e]);
    }
    return;
  }
  for (const bool flipped : {false, true}) {
    const Workspace out(backend, flipped ? X.columns() : X.rows(), flipped ? X.rows() : X.columns(),
                        X.dtype());
    CHECK(kernel(flipped ? out.view().transposed() : out.view()));
    const Matrix found = out.read();
    for (Index i = 0; i < X.rows(); ++i) {
      for (Index j = 0; j < X.columns(); ++j) check(flipped ? found(j, i) : found(i, j), i, j);
    }
  }
}

KERNEL_TEST(scaling_matches_a_plain_loop) {
  for (const Shape shape : {Shape{1, 1}, {300, 3}, {20, 300}, {6000, 25}}) {
    Matrix values = random_matrix(shape, 1, 1e4, 0.2);
    values(0, 0) = NAN;
    const Matrix parameters = random_matrix({3, shape.columns}, 2, 6);
    const Matrix row_factors = random_matrix({1, shape.rows}, 3, 6);
    const std::vector<double> near_mean(shape.columns, 1e4 + 0x1p-14);
    for_each_form(backend, values, true, [&](const Table& X) {
      const bool sparse = X.is_sparse();
      const Scaling forward{
          .subtract = sparse ? Doubles{} : near_mean, .factor = parameters.row(0), .divide = true};
      check_mapping(
          backend, X, values,
          [&](const auto& out) { return backend.scaling->scale_columns(X, forward, out); },
          [&](Index, Index j, double x) {
            return (x - (sparse ? 0 : near_mean[j])) / parameters(0, j);
          });
      const Scaling clipped{.factor = parameters.row(1),
                            .add = sparse ? Doubles{} : parameters.row(2),
                            .low = 5.5,
                            .high = 6e4};
      check_mapping(
          backend, X, values,
          [&](const auto& out) { return backend.scaling->scale_columns(X, clipped, out); },
          [&](Index, Index j, double x) {
            return std::clamp(x * parameters(1, j) + (sparse ? 0 : parameters(2, j)), 5.5, 6e4);
          });
      if (!sparse) return;
      check_mapping(
          backend, X, values,
          [&](const auto& out) {
            return backend.scaling->scale_rows(X.sparse(), {.factor = row_factors.row(0)}, out);
          },
          [&](Index i, Index, double x) { return x * row_factors(0, i); });
    });
  }
}

KERNEL_TEST(rows_are_divided_by_their_norms) {
  for (const Shape shape : {Shape{2, 1}, {300, 3}, {70, 41}}) {
    Matrix values = random_matrix(shape, 4, 0, 0.3);
    std::ranges::fill(values.row(1), 0);
    for (const Norm norm : {Norm::l1, Norm::l2, Norm::max}) {
      const auto normalized = [&](Index i, Index, double x) {
        double total = 0;
        for (const double value : values.row(i)) {
          total = norm == Norm::max ? std::max(total, std::abs(value))
                                    : total + (norm == Norm::l1 ? std::abs(value) : value * value);
        }
        return total == 0 ? x : x / (norm == Norm::l2 ? std::sqrt(total) : total);
      };
      for_each_form(backend, values, true, [&](const Table& X) {
        check_mapping(
            backend, X, values,
            [&](const auto& out) { return backend.scaling->normalize_rows(X, norm, out); },
            normalized);
      });
    }
  }
}

KERNEL_TEST(scaling_reports_bad_values) {
  for (const double value : {double{NAN}, double{INFINITY}}) {
    for (const Index column : {0, 17, 40}) {
      Matrix values = random_matrix({9, 41}, 5);
      values(4, column) = value;
      for_each_form(backend, values, true, [&](const Table& X) {
        const Workspace out(backend, X.is_sparse() ? 1 : 9, X.is_sparse() ? 9 * 41 : 41, X.dtype());
        CHECK(backend.scaling->scale_columns(X, {}, out.view()) == std::isnan(value));
        for (const Norm norm : {Norm::l1, Norm::l2, Norm::max})
          CHECK(!backend.scaling->normalize_rows(X, norm, out.view()));
      });
    }
  }
}

}  // namespace
}  // namespace hasten::testing
