#include "algorithms/linear/naive_bayes.hpp"

#include <cmath>
#include <numeric>

#include "algorithms/linear/binarized.hpp"
#include "algorithms/statistics/moments.hpp"
#include "collective/collective.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"
#include "hasten/errors.hpp"
#include "kernels/linear.hpp"

namespace hasten::algorithms {
namespace {

Classes classes_of(const Block& block, Index count) { return {block.labels, count, block.weights}; }

std::vector<double> class_weights(const Classes& classes) {
  std::vector<double> weights(classes.count);
  for (Index i = 0; i < std::ssize(classes.labels); ++i)
    weights[classes.labels[i]] += value_or(classes.weights, i, 1);
  return weights;
}

/// A row of each class, which is nearly always close enough to its mean to avoid cancellation.
Matrix first_members(Backend& backend, const Table& X, const Classes& classes) {
  if (X.rows() == 0) return {classes.count, X.columns()};
  std::vector<Index> rows(classes.count);
  for (Index i = X.rows() - 1; i >= 0; --i) {
    if (value_or(classes.weights, i, 1) > 0) rows[classes.labels[i]] = i;
  }
  return read_rows(backend, X, rows);
}

/// Class after class.
std::vector<Moments> local_moments(Backend& backend, const Table& X, const Classes& classes) {
  const std::vector<double> weights = class_weights(classes);
  Matrix origins = first_members(backend, X, classes);
  std::vector<Moments> cells(origins.values().size());
  bool cancels = true;
  for (int attempt = 0; cancels && attempt < 4; ++attempt) {
    const ClassSums found = backend.linear->class_sums(X, classes, origins);
    cancels = false;
    for (Index at = 0; at < std::ssize(cells); ++at) {
      Moments& cell =
          cells[at] = {.weight = weights[at / X.columns()], .origin = origins.data()[at]};
      const double squares = found.squares.data()[at];
      cell.set_deviations(found.sums.data()[at], squares);
      cell.has_nan = !std::isfinite(squares);
      cancels |= cell.squares < 1e-5 * squares && cell.mean() != cell.origin;
      origins.data()[at] = cell.mean();
    }
  }
  return cells;
}

ClassMoments tabulate(std::span<const Moments> cells, Index classes, Index columns) {
  ClassMoments result{std::vector<double>(classes), Matrix(classes, columns),
                      Matrix(classes, columns)};
  for (Index at = 0; at < std::ssize(cells); ++at) {
    const Moments& cell = cells[at];
    if (cell.weight == 0) continue;
    result.weights[at / columns] = cell.weight;
    result.means.data()[at] = cell.mean();
    result.variances.data()[at] = cell.squares / cell.weight;
  }
  return result;
}

Moments cell_of(const ClassMoments& moments, Index k, Index j) {
  return {.weight = moments.weights[k],
          .origin = moments.means(k, j),
          .squares = moments.variances(k, j) * moments.weights[k]};
}

ClassCounts summed_over_ranks(const Context& context, ClassCounts counts) {
  sum_over_ranks(context, counts.weights);
  sum_over_ranks(context, counts.counts.values());
  counts.has_negative = on_any_rank(context, counts.has_negative);
  if (!all_finite(counts.counts.values())) throw NonFiniteInput();
  return counts;
}

}  // namespace

ClassMoments class_moments(Backend& backend, Blocks blocks, Index classes) {
  const Phase phase(backend.context, "moments");
  auto cells = require_finite(merged_moments(backend.context, std::ssize(blocks), [&](Index b) {
    const Block block = loaded(blocks[b]);
    return local_moments(backend, block.X, classes_of(block, classes));
  }));
  for (Moments& cell : cells) cell.squares = std::max(cell.squares, 0.0);
  return tabulate(cells, classes, blocks.front().X.columns());
}

ClassMoments merged(const ClassMoments& earlier, const ClassMoments& later) {
  const Index columns = later.means.columns();
  std::vector<Moments> cells(later.means.values().size());
  for (Index at = 0; at < std::ssize(cells); ++at) {
    cells[at] = cell_of(earlier, at / columns, at % columns);
    cells[at].merge(cell_of(later, at / columns, at % columns));
  }
  ClassMoments result = tabulate(cells, later.means.rows(), columns);
  for (Index k = 0; k < later.means.rows(); ++k) {
    if (result.weights[k] > 0) continue;
    result.means.set_row(k, earlier.means.row(k));
    result.variances.set_row(k, earlier.variances.row(k));
  }
  return result;
}

std::vector<double> pooled_variances(const ClassMoments& moments) {
  std::vector<double> variances(moments.means.columns());
  for (Index j = 0; j < std::ssize(variances); ++j) {
    Moments all;
    for (Index k = 0; k < moments.means.rows(); ++k) all.merge(cell_of(moments, k, j));
    variances[j] = all.squares / all.weight;
  }
  return variances;
}

ClassCounts class_counts(Backend& backend, Blocks blocks, Index classes,
                         std::optional<double> threshold) {
  const Phase phase(backend.context, "counts");
  ClassCounts result{std::vector<double>(classes), {}};
  for (const Block& block : pass_over(blocks)) {
    add_scaled(result.weights, class_weights(classes_of(block, classes)));
    const auto add = [&](Range rows, const Table& part) {
      const Classes own{block.labels.subspan(rows.first, rows.count), classes,
                        slice(block.weights, rows.first, rows.count)};
      ClassSums found = backend.linear->class_sums(part, own, {});
      add_scaled(found.sums.values(), result.counts.values());
      result.counts = std::move(found.sums);
      result.has_negative |= found.has_negative;
    };
    if (threshold && block.X.rows() > 0)
      for_each_binarized(backend, block.X, *threshold, add);
    else
      add({0, block.X.rows()}, block.X);
  }
  return summed_over_ranks(backend.context, std::move(result));
}

std::vector<Index> category_starts(std::span<const Index> sizes) {
  std::vector<Index> starts(sizes.size() + 1);
  std::inclusive_scan(sizes.begin(), sizes.end(), starts.begin() + 1);
  return starts;
}

void refuse_categories(Backend& backend, const DenseView& X) {
  if (!backend.statistics->all_finite(X, false)) throw NonFiniteInput();
  throw InvalidInput("X has a category that is negative, or beyond those of its feature");
}

ClassCounts category_counts(Backend& backend, Blocks blocks, Index classes,
                            std::span<const Index> sizes) {
  const Phase phase(backend.context, "counts");
  const std::vector<Index> starts = category_starts(sizes);
  ClassCounts result{std::vector<double>(classes), {}};
  for (const Block& block : pass_over(blocks)) {
    const Classes own = classes_of(block, classes);
    add_scaled(result.weights, class_weights(own));
    Matrix counts(classes, starts.back());
    if (!backend.linear->count_categories(block.X.dense(), own, starts, counts))
      refuse_categories(backend, block.X.dense());
    add_scaled(counts.values(), result.counts.values());
    result.counts = std::move(counts);
  }
  return summed_over_ranks(backend.context, std::move(result));
}

}  // namespace hasten::algorithms
