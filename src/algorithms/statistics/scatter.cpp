#include "algorithms/statistics/scatter.hpp"

#include <cmath>
#include <numeric>

#include "algorithms/statistics/moments.hpp"
#include "collective/collective.hpp"
#include "core/linalg.hpp"
#include "core/parallel.hpp"
#include "core/phase.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

/// The mean of a few evenly spread rows is nearly always close enough to avoid cancellation.
std::vector<double> guess_mean(Backend& backend, Blocks blocks) {
  auto mean = means_of(sampled_moments(backend, blocks));
  if (blocks.front().targets.columns > 0) {
    for (const Moments& target : sampled_moments(backend, targets_of(blocks)))
      mean.push_back(target.mean());
  }
  return mean;
}

Index columns_of(Blocks blocks) {
  return blocks.front().X.columns() + blocks.front().targets.columns;
}

Gram merged_gram(Backend& backend, Blocks blocks, Doubles shift, DType arithmetic) {
  const auto gram_of = [&](const Block& given) {
    const Block block = loaded(given);
    return backend.products->gram(block.X, shift, arithmetic, {block.targets, block.weights});
  };
  Gram total = gram_of(blocks.front());
  for (const Block& block : blocks.subspan(1)) {
    const Gram partial = gram_of(block);
    add_scaled(total.products.values(), partial.products.values());
    add_scaled(total.sums, partial.sums);
  }
  sum_over_ranks(backend.context, total.products.values());
  sum_over_ranks(backend.context, total.sums);
  return total;
}

bool fits_float32(const Gram& gram, double rows, bool has_targets) {
  constexpr double smallest_safe_square = 1e-25;
  const double squares = trace(gram.products);
  // A fit to targets needs every column, however small beside the others.
  for (Index j = 0; has_targets && j < std::ssize(gram.sums); ++j) {
    const double own = gram.products(j, j);
    if (own < rows * smallest_safe_square && (own != 0 || gram.sums[j] != 0)) return false;
  }
  return std::isfinite(squares) && squares >= rows * smallest_safe_square;
}

bool cancels(const Gram& gram, double rows) {
  for (Index j = 0; j < std::ssize(gram.sums); ++j) {
    if (gram.sums[j] * (gram.sums[j] / rows) > 0.9 * gram.products(j, j)) return true;
  }
  return false;
}

/// Sparse rows are multiplied as they are, so a column whose mean dwarfs the spread has lost its
/// digits. Few can be such, and their products are taken again from a dense, centred copy. A fit to
/// targets needs each column's own spread; all else, only the largest.
void restore_far_columns(Backend& backend, Blocks blocks, Scatter& data) {
  constexpr double most_cancellation = 1e4;
  const Index columns = data.matrix.rows();
  const Index features = blocks.front().X.columns();
  const Index targets = columns - features;
  const double total = trace(data.matrix);
  std::vector<Index> far;
  for (Index j = 0; j < columns; ++j) {
    const double spread = targets > 0 ? data.matrix(j, j) : total;
    if (data.rows * data.mean[j] * data.mean[j] > most_cancellation * spread) far.push_back(j);
  }
  if (far.empty()) return;

  std::erase_if(far, [&](Index j) { return j >= features; });
  const Index count = std::ssize(far);
  const Doubles means = data.mean;
  Matrix picks(features, count);
  for (Index k = 0; k < count; ++k) picks(far[k], k) = 1;
  Gram gram{Matrix(columns + count, columns + count), std::vector<double>(columns + count)};
  for (const Block& block : pass_over(blocks)) {
    const Workspace centered(backend, block.X.rows(), targets + count);
    if (targets > 0) {
      backend.scaling->scale_columns(block.targets, {.subtract = means.last(targets)},
                                     centered.view().slice_columns(0, targets));
    }
    if (count > 0) {
      backend.products->project(block.X, {.shift = means.first(features), .weights = picks.view()},
                                centered.view().slice_columns(targets, count));
    }
    const Gram part =
        backend.products->gram(block.X, {}, DType::float64, {centered.view(), block.weights});
    add_scaled(gram.products.values(), part.products.values());
    add_scaled(gram.sums, part.sums);
  }
  sum_over_ranks(backend.context, gram.products.values());
  sum_over_ranks(backend.context, gram.sums);

  std::vector<Index> source(columns);
  std::iota(source.begin(), source.end(), 0);
  for (Index k = 0; k < count; ++k) source[far[k]] = columns + k;
  for (Index j = features; j < columns; ++j) far.push_back(j);
  for (const Index i : far) {
    const double offset = gram.sums[source[i]] / data.rows;
    for (Index j = 0; j < columns; ++j) {
      data.matrix(i, j) = data.matrix(j, i) =
          gram.products(source[i], source[j]) - offset * gram.sums[source[j]];
    }
    data.matrix(i, i) = std::max(data.matrix(i, i), 0.0);
    data.mean[i] += offset;
  }
}

}  // namespace

Scatter scatter(Backend& backend, Blocks blocks, DType arithmetic, Doubles center) {
  const Phase phase(backend.context, "scatter");
  const bool sparse = blocks.front().X.is_sparse();
  const Index columns = columns_of(blocks);
  const double rows = total_weight(backend.context, blocks);
  const bool guessed = !sparse && center.empty();
  std::vector<double> shift(columns);
  if (!sparse)
    shift = guessed ? guess_mean(backend, blocks) : std::vector(center.begin(), center.end());
  const auto accumulate = [&] {
    if (guessed && arithmetic == DType::float32) {
      for (double& value : shift)
        value = static_cast<float>(value);  // Then one subtraction is exact.
    }
    return merged_gram(backend, blocks, sparse ? Doubles{} : shift, arithmetic);
  };

  Gram gram = accumulate();
  if (arithmetic == DType::float32 && !sparse &&
      !fits_float32(gram, rows, blocks.front().targets.columns > 0)) {
    arithmetic = DType::float64;
    gram = accumulate();
  }
  if (!std::isfinite(trace(gram.products))) throw NonFiniteInput();
  if (guessed && cancels(gram, rows)) {
    add_scaled(shift, gram.sums, 1 / rows);
    gram = accumulate();
  }

  // With m the mean of the shifted rows and c the wanted centre, also shifted, the scatter about c
  // is G - n m mᵀ + n (m - c)(m - c)ᵀ.
  Scatter result{rows, shift, std::move(gram.products)};
  std::vector<double>& mean = gram.sums;
  for (double& value : mean) value /= rows;
  add_scaled(result.mean, mean);
  if (!sparse && !guessed) return result;
  for (Index i = 0; i < columns; ++i) {
    const auto row = result.matrix.row(i);
    for (Index j = 0; j < columns; ++j) row[j] -= rows * (mean[i] * mean[j]);
    for (Index j = 0; j < std::ssize(center); ++j) {
      row[j] += rows * ((mean[i] - center[i]) * (mean[j] - center[j]));
    }
    row[i] = std::max(row[i], 0.0);
  }
  if (sparse && center.empty()) restore_far_columns(backend, blocks, result);
  return result;
}

Scatter scatter_for_fit(Backend& backend, Blocks blocks, DType arithmetic, bool fits_intercept) {
  if (fits_intercept) return scatter(backend, blocks, arithmetic);
  std::vector<double> zeros(columns_of(blocks));
  Scatter result = scatter(backend, blocks, arithmetic, zeros);
  result.mean = std::move(zeros);
  return result;
}

Matrix projected_gram(Backend& backend, Blocks blocks, Doubles shift, const DenseView& basis) {
  constexpr Index workspace_values = Index{1} << 22;
  Matrix total(basis.rows, basis.rows);
  for (const Block& block : pass_over(blocks)) {
    const Chunks chunks{block.X.rows(), std::max<Index>(workspace_values / basis.rows, 2048)};
    const Workspace workspace(backend, std::min(chunks.step, chunks.total), basis.rows);
    for (Index i = 0; i < chunks.count(); ++i) {
      const auto coordinates = workspace.view().slice_rows(0, chunks[i].count);
      backend.products->project(block.X.slice_rows(chunks[i].first, chunks[i].count),
                                {.shift = shift, .weights = basis.transposed()}, coordinates);
      const Gram partial =
          backend.products->gram(coordinates, {}, DType::float64,
                                 {{}, slice(block.weights, chunks[i].first, chunks[i].count)});
      add_scaled(total.values(), partial.products.values());
    }
  }
  sum_over_ranks(backend.context, total.values());
  return total;
}

}  // namespace hasten::algorithms
