#include <cmath>

#include "algorithms/pca/lanczos.hpp"
#include "algorithms/pca/model.hpp"
#include "algorithms/pca/pca.hpp"
#include "algorithms/pca/randomized.hpp"
#include "algorithms/pca/sparse_randomized.hpp"
#include "algorithms/statistics/moments.hpp"
#include "algorithms/statistics/scatter.hpp"
#include "algorithms/statistics/underflow.hpp"
#include "core/linalg.hpp"

namespace hasten::algorithms {
namespace {

Spectrum converged_spectrum(Backend& backend, const Block& block, Index count) {
  const Table& X = block.X;
  // A few components of uncentred data tend to stand out, and converge in a few passes.
  const bool are_few = !X.is_sparse() && std::min(X.rows(), X.columns()) > 300 + 60 * count;
  if (are_few || !lanczos_is_slower(X, static_cast<double>(X.rows()), count))
    return lanczos_spectrum(backend, block, {}, count);
  if (!X.is_sparse() && X.rows() < X.columns()) return wide_spectrum(backend, X.dense(), {count});
  Gram gram = backend.products->gram(X, {}, DType::float64, {});
  if (!std::isfinite(trace(gram.products))) throw NonFiniteInput();
  return gram_spectrum(
      backend, std::move(gram.products), std::min(X.rows(), X.columns()), {count},
      [&](const DenseView& basis) { return projected_gram(backend, block, {}, basis); });
}

Spectrum spectrum_of(Backend& backend, const Block& block, const PcaParameters& parameters,
                     RandomState& random) {
  const Table& X = block.X;
  if (parameters.solver == PcaSolver::lanczos) {
    // ARPACK's starting vector leaves no trace in a converged answer, but does in the generator.
    for (Index i = 0; i < std::min(X.rows(), X.columns()); ++i) random.uniform();
    return converged_spectrum(backend, block, parameters.components);
  }
  return X.is_sparse() ? sparse_randomized_spectrum(backend, X.sparse(), parameters, random)
                       : randomized_spectrum(backend, block, {}, parameters, random).spectrum;
}

}  // namespace

TruncatedSvd fit_truncated_svd(Backend& backend, const Table& X, const PcaParameters& parameters,
                               RandomState& random, const MutableDenseView& coordinates) {
  const Block block{X};
  const auto variance_of = [](const Moments& column) {
    return std::max(column.squares, 0.0) / column.weight;
  };
  TruncatedSvd result;
  const auto columns = finite_moments(backend, block);
  require_squarable(columns, {});
  for (const Moments& column : columns) result.total_variance += variance_of(column);
  Spectrum spectrum = spectrum_of(backend, block, parameters, random);
  Matrix& axes = result.components = std::move(spectrum.axes);
  for (Index i = 0; i < axes.rows(); ++i) {
    if (largest_is_negative(axes.row(i))) scale(axes.row(i), -1);
    result.singular_values.push_back(std::sqrt(spectrum.values[i]));
  }

  const Workspace spare(backend, coordinates.columns > 0 ? 0 : X.rows(), axes.rows(), X.dtype());
  const MutableDenseView& out = coordinates.columns > 0 ? coordinates : spare.view();
  if (!backend.products->project(X, {.weights = axes.view().transposed()}, out))
    throw NonFiniteInput();
  for (const Moments& column : backend.statistics->moments(out, {}))
    result.variances.push_back(variance_of(column));
  return result;
}

}  // namespace hasten::algorithms
