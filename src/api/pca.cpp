#include "hasten/pca.hpp"

#include "algorithms/pca/pca.hpp"
#include "algorithms/statistics/moments.hpp"
#include "algorithms/statistics/underflow.hpp"
#include "api/checks.hpp"
#include "api/session.hpp"
#include "core/phase.hpp"

namespace hasten {
namespace {

/// Only a model that found next to no variance costs another pass.
void require_resolved(Backend& backend, Blocks blocks, const PcaModel& model) {
  const double least = algorithms::least_squarable;
  if (model.singular_values.empty() || model.singular_values.front() >= least) return;
  algorithms::require_squarable(algorithms::finite_moments(backend, blocks), model.mean);
}

}  // namespace

PcaModel fit_pca(const Context& context, Blocks blocks, const PcaParameters& parameters,
                 RandomState& random) {
  const bool randomized = parameters.solver == PcaSolver::randomized;
  const bool truncated = randomized || parameters.solver == PcaSolver::lanczos;
  require(parameters.components >= 0, "the number of components must not be negative");
  require(!truncated || (parameters.size == PcaSize::count && parameters.components > 0),
          "this solver needs a positive number of components");
  require(parameters.oversamples >= 0 && parameters.power_iterations >= 0,
          "oversamples and power iterations must not be negative");
  require(!first_of(blocks).X.is_sparse() || !randomized,
          "the randomized solver needs dense input");
  Session session(context);
  const auto placed = session.input(blocks, require_no_weights);
  require(algorithms::total_rows(context, placed) > 0, "X has no rows");
  PcaModel model = algorithms::fit_pca(session.backend(), placed, parameters, random);
  require_resolved(session.backend(), placed, model);
  return model;
}

TruncatedSvd fit_truncated_svd(const Context& context, const Table& X,
                               const PcaParameters& parameters, RandomState& random,
                               const MutableDenseView& coordinates) {
  require(parameters.solver == PcaSolver::randomized || parameters.solver == PcaSolver::lanczos,
          "a truncated SVD needs the randomized or the Lanczos solver");
  require(context.communicator->size() == 1, "a truncated SVD is fitted on one rank");
  require(parameters.components > 0 && parameters.components <= std::min(X.rows(), X.columns()),
          "there must be from one component to as many as rows or columns");
  require(parameters.oversamples >= 0 && parameters.power_iterations >= 0,
          "oversamples and power iterations must not be negative");
  if (coordinates.columns > 0)
    require_shape(coordinates, X.rows(), parameters.components, "the output");
  Session session(context);
  const Table input = session.input(X);
  TruncatedSvd result = algorithms::fit_truncated_svd(
      session.backend(), input, parameters, random,
      coordinates.columns > 0 ? session.output(coordinates) : coordinates);
  session.finish();
  return result;
}

PcaModel update_pca(const Context& context, const Table& X, PcaModel model, Index components,
                    Index batch_rows, Index smallest_batch) {
  require(X.rows() > 0 && batch_rows > 0, "a batch must have rows");
  require(components > 0 && components <= X.columns(),
          "there must be from one component to one per column");
  if (model.rows > 0) {
    require_shape(model.components.view(), components, X.columns(), "the matrix of components");
    require_size(model.singular_values, components, "the singular values");
    require_size(model.mean, X.columns(), "the mean");
    require_size(model.column_variance, X.columns(), "the variance");
    require_finite(all_finite(model.components.values()) && all_finite(model.singular_values) &&
                   all_finite(model.mean));
  } else {
    require(components <= std::min(X.rows(), batch_rows),
            "the first batch has fewer rows than components");
    model = {};
  }
  Session session(context);
  const Table input = session.input(X);
  const Phase phase(context, "batches", X.rows());
  DType arithmetic = X.is_sparse() ? DType::float64 : X.dtype();
  for (Index first = 0; first < X.rows();) {
    const Index left = X.rows() - first;
    const Index count = left - batch_rows < std::max<Index>(smallest_batch, 0) ? left : batch_rows;
    const Block batch{input.slice_rows(first, count)};
    algorithms::update_pca(session.backend(), batch, components, model, arithmetic);
    first += count;
    phase.reached(first);
  }
  const Block whole{input};
  require_resolved(session.backend(), whole, model);
  return model;
}

}  // namespace hasten
