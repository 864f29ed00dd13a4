#include "algorithms/mixture/gaussians.hpp"

#include <cmath>
#include <numbers>

#include "core/constants.hpp"
#include "core/dense.hpp"
#include "core/linalg.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

/// Of a component's factor, which is taken to be triangular.
double log_determinant(const MixtureView& model, Index k) {
  const Index columns = model.means.columns;
  if (model.type == CovarianceType::spherical)
    return static_cast<double>(columns) * std::log(value_at(model.factors, k, 0));
  double total = 0;
  for (Index j = 0; j < columns; ++j) {
    const Index row = model.type == CovarianceType::full   ? k * columns + j
                      : model.type == CovarianceType::tied ? j
                                                           : k;
    total += std::log(value_at(model.factors, row, j));
  }
  return total;
}

}  // namespace

PreparedGaussians::PreparedGaussians(const MixtureView& model)
    : gaussians_{model.type, Matrix(model.means), model.factors, {}, {}, {}} {
  const bool type_suits =
      model.factors.dtype == DType::float64 || model.type == CovarianceType::full;
  if (!type_suits || !model.factors.is_row_major()) {
    converted_ = Matrix(model.factors);
    gaussians_.factors = converted_.view();
  }
  const double constant =
      -0.5 * static_cast<double>(model.means.columns) * std::log(2 * std::numbers::pi);
  const bool is_tied = model.type == CovarianceType::tied;
  double determinant = 0;
  for (Index k = 0; k < model.means.rows; ++k) {
    if (k == 0 || !is_tied) determinant = log_determinant(model, k);
    const double factor =
        model.type == CovarianceType::spherical ? value_at(model.factors, k, 0) : 1;
    gaussians_.offsets.push_back(constant + determinant + std::log(model.weights[k]));
    gaussians_.slopes.push_back(-0.5 * factor * factor);
    if (!(gaussians_.offsets[k] < infinity)) throw NonFiniteInput();
  }
  if (is_tied) map_means(model.weights);
  if (!all_finite(gaussians_.means.values())) throw NonFiniteInput();
}

// About the mixture's own mean, data far from zero keeps its digits.
void PreparedGaussians::map_means(Doubles weights) {
  const Matrix& means = gaussians_.means;
  const Index columns = means.columns();
  const Doubles factor(static_cast<const double*>(gaussians_.factors.data), columns * columns);
  const double total = sum(weights);
  gaussians_.origin.resize(columns);
  for (Index k = 0; k < means.rows(); ++k)
    add_scaled(gaussians_.origin, means.row(k), weights[k] / total);
  Matrix mapped(means.rows(), columns);
  for (Index i = 0; i < columns; ++i) {
    for (Index k = 0; k < means.rows(); ++k) {
      add_scaled(mapped.row(k), factor.subspan(i * columns, columns),
                 means(k, i) - gaussians_.origin[i]);
    }
  }
  gaussians_.means = std::move(mapped);
}

}  // namespace hasten::algorithms
