#include "algorithms/linear/folds.hpp"

#include <atomic>

#include "algorithms/linear/chosen_rows.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"

namespace hasten::algorithms {
namespace {

/// Each training set is merged from all other parts, which is quadratic in their number.
constexpr Index most_parts = 64;

/// Whether every row is in one of the two sets, and only once.
bool is_split(const Fold& fold, Index rows) {
  if (std::ssize(fold.train) + std::ssize(fold.test) != rows) return false;
  std::vector<char> seen(rows);
  for (const Index i : fold.train) seen[i] = 1;
  for (const Index i : fold.test) seen[i] = 1;
  return std::ranges::count(seen, 0) == 0;
}

/// Nothing, unless the folds are those of one k-fold split after another.
std::vector<Range> partitions_of(std::span<const Fold> folds, Index rows) {
  std::vector<Range> partitions;
  for (Index first = 0, end = 0; first < std::ssize(folds); first = end) {
    std::vector<char> seen(rows);
    for (Index covered = 0; covered < rows; covered += std::ssize(folds[end++].test)) {
      if (end == std::ssize(folds) || end - first == most_parts || !is_split(folds[end], rows))
        return {};
      for (const Index i : folds[end].test) {
        if (std::exchange(seen[i], 1) != 0) return {};
      }
    }
    partitions.resize(end, {first, end - first});
  }
  return partitions;
}

void add_outer(Matrix& square, Doubles vector, double factor) {
  for (Index i = 0; i < square.rows(); ++i) add_scaled(square.row(i), vector, factor * vector[i]);
}

/// Chan, Golub and LeVeque's update, in which nothing cancels.
void merge(Scatter& total, const Scatter& part) {
  std::vector<double> gap = part.mean;
  add_scaled(gap, total.mean, -1);
  const double share = part.rows / (total.rows + part.rows);
  add_scaled(total.matrix.values(), part.matrix.values());
  add_outer(total.matrix, gap, total.rows * share);
  add_scaled(total.mean, gap, share);
  total.rows += part.rows;
}

}  // namespace

void for_each_fit(Backend& backend, Index count, const std::function<void(Index)>& task) {
  const Phase phase(backend.context, "fits", count);
  std::atomic<Index> done = 0;
  const auto run = [&](Index i, int) {
    task(i);
    phase.reached(++done);
  };
  if (backend.context.device.is_host()) return parallel_for(backend.context, count, run);
  for (Index i = 0; i < count; ++i) run(i, 0);
}

std::vector<double> weights_within(const Block& block, std::span<const Index> rows) {
  std::vector<double> weights(block.X.rows());
  for (const Index i : rows) weights[i] += value_or(block.weights, i, 1);
  return weights;
}

FoldScatters::FoldScatters(Backend& backend, const Block& block, std::span<const Fold> folds)
    : backend_(backend), block_(block), folds_(folds) {
  const Index size = block.X.columns() + block.targets.columns;
  const Index room = std::max<Index>(block.X.rows() * values_per_row(block.X), 1 << 22);
  if (size * size <= room / std::ssize(folds)) partitions_ = partitions_of(folds, block.X.rows());
  for (const Fold& fold : folds.first(partitions_.size()))
    held_out_.push_back(scatter_of(fold.test));
}

Scatter FoldScatters::scatter_of(std::span<const Index> rows) const {
  const ChosenRows chosen(backend_, block_, block_.weights, rows);
  return scatter(backend_, chosen.blocks(), DType::float64);
}

Scatter FoldScatters::merged(Range partition, Index left_out) const {
  Scatter total;
  for (Index f = partition.first; f < partition.end(); ++f) {
    if (f == left_out) continue;
    if (total.mean.empty())
      total = held_out_[f];
    else
      merge(total, held_out_[f]);
  }
  return total;
}

Scatter FoldScatters::whole() const {
  return held_out_.empty() ? scatter(backend_, block_, DType::float64) : merged(partitions_[0], -1);
}

void FoldScatters::for_each(
    const std::function<void(Index, Scatter, const Scatter&)>& visit) const {
  if (held_out_.empty()) {
    return for_each_fit(backend_, std::ssize(folds_), [&](Index f) {
      visit(f, scatter_of(folds_[f].train), scatter_of(folds_[f].test));
    });
  }
  parallel_for(backend_.context, std::ssize(folds_),
               [&](Index f, int) { visit(f, merged(partitions_[f], f), held_out_[f]); });
}

Scatter as_for_fit(Scatter scatter, bool fits_intercept) {
  if (fits_intercept) return scatter;
  add_outer(scatter.matrix, scatter.mean, scatter.rows);
  std::ranges::fill(scatter.mean, 0);
  return scatter;
}

double mean_squared_error(FactorKernels& kernels, const Scatter& rows, Index target,
                          Doubles coefficients, double intercept) {
  const Index columns = std::ssize(coefficients);
  const Index own = columns + target;
  double squares = rows.matrix(own, own);
  for (Index j = 0; j < columns; ++j) {
    if (coefficients[j] == 0) continue;
    const Doubles row = rows.matrix.row(j);
    squares += coefficients[j] * (kernels.dot(coefficients, row.first(columns)) - 2 * row[own]);
  }
  const double bias = rows.mean[own] - dot(coefficients, rows.mean) - intercept;
  return std::max(squares, 0.0) / rows.rows + bias * bias;
}

}  // namespace hasten::algorithms
