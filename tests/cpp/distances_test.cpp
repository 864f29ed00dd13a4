#include "algorithms/distances/pairwise.hpp"
#include "core/linalg.hpp"
#include "samples.hpp"

namespace hasten::testing {
namespace {

using enum Dissimilarity;

double plain_distance(Dissimilarity kind, Doubles a, Doubles b) {
  const auto sum_of = [&](const auto& term) {
    double total = 0;
    for (std::size_t j = 0; j < a.size(); ++j) total += term(a[j], b[j], std::abs(a[j] - b[j]));
    return total;
  };
  const double gaps = sum_of([](double, double, double gap) { return gap; });
  if (kind == manhattan) return gaps;
  if (kind == minkowski)
    return std::pow(sum_of([](double, double, double gap) { return std::pow(gap, 1.5); }), 1 / 1.5);
  if (kind == bray_curtis)
    return gaps / sum_of([](double x, double y, double) { return std::abs(x + y); });
  if (kind == hamming)
    return sum_of([](double, double, double gap) { return gap > 0 ? 1 : 0; }) /
           static_cast<double>(a.size());
  return kind == cosine ? 1 - dot(a, b) / std::sqrt(dot(a, a) * dot(b, b))
                        : std::sqrt(squared_distance(a, b));
}

void check_distances(Backend& backend, const Table& X, const Matrix& values, Dissimilarity kind,
                     Index others) {
  const Index columns = others > 0 ? others : X.rows();
  Matrix expected(X.rows(), columns);
  for (Index i = 0; i < X.rows(); ++i) {
    for (Index j = 0; j < columns; ++j)
      expected(i, j) = plain_distance(kind, values.row(i), values.row(j));
  }
  const Workspace out(backend, X.rows(), columns, X.dtype());
  algorithms::pairwise_distances(backend, X,
                                 others > 0 ? std::optional(X.slice_rows(0, others)) : std::nullopt,
                                 {kind, 1.5}, out.view());
  // Of two equal rows, the root magnifies the rounding of the products.
  check_close(out.read(), expected,
              kind == euclidean && others > 0 ? 1e-6 : error_of(backend, X.dtype()));
}

KERNEL_TEST(distance_matrices_match_a_plain_loop) {
  for (const Shape shape : {Shape{3, 1}, {70, 9}, {18, 270}}) {
    Matrix values = random_matrix(shape, 1, 0.5, 0.3);
    for (Index i = 0; i < shape.rows; ++i) values(i, 0) = static_cast<double>(1 + i % 4);
    for_each_form(backend, values, true, [&](const Table& X) {
      for (const Dissimilarity kind :
           {euclidean, cosine, manhattan, minkowski, bray_curtis, hamming}) {
        if (X.is_sparse() && kind != euclidean && kind != cosine && kind != manhattan) continue;
        check_distances(backend, X, values, kind, 0);
        check_distances(backend, X, values, kind, 2);
      }
    });
  }
}

}  // namespace
}  // namespace hasten::testing
