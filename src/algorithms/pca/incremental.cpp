// Ross et al., "Incremental learning for robust visual tracking" (2008), as in scikit-learn: the
// SVD of the kept components, the centred batch, and one row for the shift of the mean.
#include <cmath>
#include <numeric>

#include "algorithms/pca/model.hpp"
#include "algorithms/pca/pca.hpp"
#include "algorithms/statistics/moments.hpp"
#include "algorithms/statistics/scatter.hpp"
#include "core/linalg.hpp"

namespace hasten::algorithms {
namespace {

/// In float32, an eigenvalue down to this share of the largest keeps six digits.
constexpr double float32_share = 1e-2;

struct BatchSpectrum {
  Spectrum spectrum;
  std::vector<double> mean;
  std::vector<double> squares;
};

/// The rows that stand for all earlier batches.
Matrix history(const PcaModel& model, double batch_rows, Doubles batch_mean) {
  const Index columns = std::ssize(batch_mean);
  if (model.rows == 0) return {0, columns};
  Matrix rows = model.components;
  const Index kept = rows.rows();
  for (Index i = 0; i < kept; ++i) scale(rows.row(i), model.singular_values[i]);
  rows.resize_rows(kept + 1);
  const double factor = std::sqrt(model.rows / (model.rows + batch_rows) * batch_rows);
  for (Index j = 0; j < columns; ++j) rows(kept, j) = factor * (model.mean[j] - batch_mean[j]);
  return rows;
}

BatchSpectrum from_gram(Backend& backend, Blocks batch, const PcaModel& model, Index rank,
                        const AxisCount& count, DType arithmetic) {
  const Context& context = backend.context;
  Scatter data = scatter(backend, batch, arithmetic);
  std::vector<double> squares(data.mean.size());
  for (Index j = 0; j < std::ssize(squares); ++j) squares[j] = data.matrix(j, j);
  const Matrix past = history(model, data.rows, data.mean);
  add_product(context, data.matrix, past.view().transposed(), past.view());
  const ProjectedGram refine = [&](const DenseView& basis) {
    Matrix gram = projected_gram(backend, batch, data.mean, basis);
    const Matrix coordinates = product(context, past.view(), basis.transposed());
    add_product(context, gram, coordinates.view().transposed(), coordinates.view());
    return gram;
  };
  Spectrum spectrum = gram_spectrum(backend, std::move(data.matrix), rank, count,
                                    arithmetic == DType::float64 ? refine : nullptr);
  return {std::move(spectrum), std::move(data.mean), std::move(squares)};
}

BatchSpectrum from_stack(Backend& backend, const Block& block, const PcaModel& model,
                         const AxisCount& count) {
  BatchSpectrum result;
  const auto columns = finite_moments(backend, {&block, 1});
  result.mean = means_of(columns);
  for (const Moments& column : columns) result.squares.push_back(column.squares);
  std::vector<Index> all_rows(block.X.rows());
  std::iota(all_rows.begin(), all_rows.end(), 0);
  Matrix stack = read_rows(backend, block.X, all_rows);
  for (const Index i : all_rows) add_scaled(stack.row(i), result.mean, -1);
  const Matrix past = history(model, static_cast<double>(block.X.rows()), result.mean);
  stack.resize_rows(block.X.rows() + past.rows());
  for (Index i = 0; i < past.rows(); ++i) stack.set_row(block.X.rows() + i, past.row(i));
  result.spectrum = wide_spectrum(backend, Workspace(backend, stack).view(), count);
  return result;
}

}  // namespace

void update_pca(Backend& backend, Blocks batch, Index components, PcaModel& model,
                DType& arithmetic) {
  const Index columns = batch.front().X.columns();
  const double rows = total_rows(backend.context, batch);
  const Index stacked = static_cast<Index>(rows) + (model.rows > 0 ? components + 1 : 0);
  const Index rank = std::min(stacked, columns);
  const AxisCount count{components};

  BatchSpectrum found;
  if (stacked < columns && is_whole(backend.context, batch)) {
    found = from_stack(backend, batch.front(), model, count);
  } else {
    found = from_gram(backend, batch, model, rank, count, arithmetic);
    if (arithmetic == DType::float32 && !is_resolved(found.spectrum, rank, float32_share)) {
      arithmetic = DType::float64;
      found = from_gram(backend, batch, model, rank, count, arithmetic);
    }
  }

  model.mean.resize(columns);
  model.column_variance.resize(columns);
  double total = 0;
  for (Index j = 0; j < columns; ++j) {
    Moments column{.weight = model.rows,
                   .origin = model.mean[j],
                   .squares = model.column_variance[j] * model.rows};
    column.merge({.weight = rows, .origin = found.mean[j], .squares = found.squares[j]});
    model.mean[j] = column.mean();
    model.column_variance[j] = column.squares / column.weight;
    total += column.squares;
  }
  model.rows += rows;

  const Index dropped = components == static_cast<Index>(rows) ? 0 : rank - components;
  set_components(model, std::move(found.spectrum), total, dropped);
}

}  // namespace hasten::algorithms
