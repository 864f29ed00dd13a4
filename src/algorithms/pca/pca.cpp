#include "algorithms/pca/pca.hpp"

#include "algorithms/pca/dimension.hpp"
#include "algorithms/pca/lanczos.hpp"
#include "algorithms/pca/model.hpp"
#include "algorithms/pca/randomized.hpp"
#include "algorithms/statistics/moments.hpp"
#include "algorithms/statistics/scatter.hpp"
#include "core/linalg.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

Spectrum exact_spectrum(Backend& backend, Blocks blocks, const PcaParameters& parameters,
                        PcaModel& model) {
  const Table& X = blocks.front().X;
  AxisCount count{parameters.components};
  if (parameters.size != PcaSize::count) {
    count.choose = [&](Doubles values) { return choose_dimension(parameters, values, model.rows); };
  }
  const bool precise = parameters.solver != PcaSolver::covariance;
  const Index rank = std::min(static_cast<Index>(model.rows), X.columns());
  if (precise && rank < X.columns() && !X.is_sparse() && is_whole(backend.context, blocks)) {
    model.mean = means_of(finite_moments(backend, blocks));
    const Workspace centered(backend, X.rows(), X.columns());
    backend.scaling->scale_columns(X, {.subtract = model.mean}, centered.view());
    return wide_spectrum(backend, centered.view(), count);
  }
  Scatter data = scatter(backend, blocks, precise ? DType::float64 : X.dtype());
  model.mean = std::move(data.mean);
  const ProjectedGram refine = [&](const DenseView& basis) {
    return projected_gram(backend, blocks, model.mean, basis);
  };
  return gram_spectrum(backend, std::move(data.matrix), precise ? rank : X.columns(), count,
                       precise ? refine : nullptr);
}

}  // namespace

PcaModel fit_pca(Backend& backend, Blocks blocks, const PcaParameters& parameters,
                 RandomState& random) {
  const Table& X = blocks.front().X;
  PcaModel model;
  model.rows = total_rows(backend.context, blocks);
  const Index rank = std::min(static_cast<Index>(model.rows), X.columns());
  const bool randomized = parameters.solver == PcaSolver::randomized;
  const bool lanczos = parameters.solver == PcaSolver::lanczos;
  if (parameters.components > rank) throw InvalidInput("more components than rows or columns");
  // ARPACK's starting vector leaves no trace in a converged answer, but does in the generator.
  for (Index i = 0; lanczos && i < rank; ++i) random.uniform();

  if (!randomized && (!lanczos || lanczos_is_slower(X, model.rows, parameters.components))) {
    Spectrum spectrum = exact_spectrum(backend, blocks, parameters, model);
    const double total = sum(spectrum.values) + spectrum.residual;
    const Index kept = spectrum.axes.rows();
    const Index all = parameters.solver == PcaSolver::covariance ? X.columns() : rank;
    set_components(model, std::move(spectrum), total, kept < rank ? all - kept : 0);
    return model;
  }

  const auto columns = finite_moments(backend, blocks);
  model.mean = means_of(columns);
  double total = 0;
  for (const Moments& column : columns) total += column.squares;
  Spectrum spectrum;
  if (lanczos) {
    spectrum = lanczos_spectrum(backend, blocks, model.mean, parameters.components);
  } else {
    RandomizedSpectrum found = randomized_spectrum(backend, blocks, model.mean, parameters, random);
    spectrum = std::move(found.spectrum);
    model.training_axes = std::move(found.training_axes);
  }
  spectrum.residual = total - sum(spectrum.values);
  set_components(model, std::move(spectrum), total, rank - parameters.components);
  return model;
}

}  // namespace hasten::algorithms
