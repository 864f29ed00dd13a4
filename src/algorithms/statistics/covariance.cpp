#include "algorithms/statistics/covariance.hpp"

#include <algorithm>
#include <cmath>

#include "algorithms/eigen.hpp"
#include "algorithms/statistics/scatter.hpp"
#include "core/cholesky.hpp"
#include "core/linalg.hpp"
#include "core/parallel.hpp"

namespace hasten::algorithms {
namespace {

constexpr double worst_plain_condition = 1e6;

Matrix inverse_of(const Context& context, const Cholesky& factor, Index size) {
  Matrix inverse(size, size);
  parallel_for(context, chunks_by_cost(size, size * size), [&](Range part, int) {
    for (Index i = part.first; i < part.end(); ++i) {
      inverse(i, i) = 1;
      factor.solve(inverse.row(i));
    }
  });
  mirror_lower(inverse);
  return inverse;
}

}  // namespace

Covariance covariance(Backend& backend, Blocks blocks, Doubles center, double ddof) {
  Scatter result = scatter(backend, blocks, DType::float64, center);
  for (double& value : result.matrix.values()) value /= std::max(result.rows - ddof, 0.0);
  return {std::move(result.mean), std::move(result.matrix)};
}

Matrix correlation(const Matrix& covariance) {
  const Index size = covariance.rows();
  std::vector<double> spread(size);
  for (Index i = 0; i < size; ++i) spread[i] = std::sqrt(covariance(i, i));
  Matrix result(size, size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) {
      const double ratio = i == j ? 1 : covariance(i, j) / (spread[i] * spread[j]);
      result(i, j) = spread[i] > 0 && spread[j] > 0 ? std::clamp(ratio, -1.0, 1.0)
                                                    : std::numeric_limits<double>::quiet_NaN();
    }
  }
  return result;
}

Matrix pseudo_inverse(Backend& backend, Matrix symmetric, double cutoff) {
  const Index size = symmetric.rows();
  SymmetricEigen eigen(backend, symmetric);
  const auto values = eigen.values();
  const double smallest = cutoff * std::max(std::abs(values.front()), std::abs(values.back()));
  // Eigenvectors lose the digits of columns on a small scale, and Cholesky's factor does not.
  const auto [least, most] = std::minmax(values.front(), values.back());
  if (least > smallest && most > worst_plain_condition * least) {
    const Cholesky factor(backend.context, std::move(symmetric));
    if (factor.exists()) return inverse_of(backend.context, factor, size);
  }
  const Matrix vectors = eigen.vectors(size);
  Matrix scaled = vectors;
  for (Index i = 0; i < size; ++i) {
    scale(scaled.row(i), std::abs(values[i]) > smallest ? 1 / values[i] : 0);
  }
  Matrix inverse = product(backend.context, vectors.view().transposed(), scaled.view());
  mirror_lower(inverse);
  return inverse;
}

}  // namespace hasten::algorithms
