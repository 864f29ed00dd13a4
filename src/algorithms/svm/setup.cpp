#include "algorithms/svm/setup.hpp"

#include <cmath>

#include "algorithms/blocks.hpp"
#include "core/constants.hpp"
#include "core/dense.hpp"
#include "core/linalg.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

double farthest_from(Backend& backend, const Table& X, Doubles origin) {
  const Workspace distances(backend, X.rows(), 1, DType::float32);
  const bool finite = backend.products->distances(X, as_row(origin), distances.view());
  return finite ? largest_magnitude(distances.read().values()) : infinity;
}

}  // namespace

KernelChoice::KernelChoice(Backend& backend, const Table& X, const SvmParameters& parameters,
                           double bound, Index rows)
    : function_(parameters.kernel) {
  if (!backend.statistics->all_finite(X, false)) throw NonFiniteInput();
  if (function_.kind != KernelKind::rbf || X.is_sparse()) return;
  const DenseView sample = sample_of(X.dense(), 256);
  origin_.reserve(X.columns());
  for (const Moments& column : backend.statistics->moments(sample, {}))
    origin_.push_back(X.dtype() == DType::float32 ? static_cast<float>(column.mean())
                                                  : column.mean());
  if (X.dtype() == DType::float64 || X.columns() < 32 || rows <= 512) return;
  // Float32 data is multiplied in float32 where that moves no decision by a tenth of the tolerance.
  // Rounding errors add like a random walk, along the columns and along the rows.
  const double radius = farthest_from(backend, X, origin_);
  const double error = 0x1p-30 * function_.gamma * radius * radius * bound *
                       std::sqrt(static_cast<double>(X.columns() * rows));
  if (error < parameters.tolerance / 10 && radius > 1e-10 && radius < 1e10)
    arithmetic_ = DType::float32;
}

}  // namespace hasten::algorithms
