#include "algorithms/linear/design.hpp"

#include <cmath>

#include "algorithms/statistics/moments.hpp"
#include "algorithms/statistics/underflow.hpp"
#include "collective/collective.hpp"
#include "core/buffer.hpp"
#include "core/linalg.hpp"

namespace hasten::algorithms {

Design::Design(Backend& backend, Blocks blocks, std::vector<double> means)
    : backend_(&backend), blocks_(blocks), means_(std::move(means)) {}

Design::Design(Backend& backend, Blocks blocks, bool fits_intercept)
    : backend_(&backend),
      blocks_(blocks),
      centres_afterwards_(fits_intercept && !blocks.front().X.is_sparse()) {
  const std::vector<Moments> columns = require_finite(column_moments(backend, blocks));
  for (const Moments& column : columns) {
    means_.push_back(fits_intercept ? column.mean() : 0);
    if (means_.back() != 0 && column.minimum == column.maximum)
      constants_.push_back(std::ssize(squares_));
    squares_.push_back(column.squares_about(means_.back()));
    centres_afterwards_ &= column.squares_about(0) <= 256 * squares_.back();
  }
  require_squarable(columns, means_);
  for (const Moments& target : require_finite(column_moments(backend, targets_of(blocks)))) {
    means_.push_back(fits_intercept ? target.mean() : 0);
    require_squarable({&target, 1}, {&means_.back(), 1});
  }
}

Doubles Design::shift() const {
  return centres_afterwards_ || largest_magnitude(column_means()) == 0 ? Doubles{} : column_means();
}

void Design::weigh(const Block& block, Matrix& vectors) {
  for (Index k = 0; k < vectors.rows(); ++k) {
    for (Index i = 0; i < std::ssize(block.weights); ++i)
      vectors(k, i) *= std::sqrt(block.weights[i]);
  }
}

Matrix Design::targets_in(const Block& block, Range chosen) const {
  Matrix result =
      read_all(*backend_, block.targets.slice_columns(chosen.first, chosen.count).transposed());
  for (Index k = 0; k < result.rows(); ++k) {
    for (double& value : result.row(k)) value -= target_means()[chosen.first + k];
  }
  weigh(block, result);
  return result;
}

Matrix Design::times_in(const Block& block, const DenseView& vectors) const {
  Matrix result(vectors.rows, block.X.rows());
  const LinearMap map{.shift = shift(), .weights = vectors.transposed()};
  const auto out = result.mutable_view().transposed();
  if (backend_->context.device.is_host()) {
    backend_->products->project(block.X, map, out);
  } else {
    const Workspace products(*backend_, out.rows, out.columns);
    backend_->products->project(block.X, map, products.view());
    copy_on_host(products.read().view(), out);
  }
  for (Index k = 0; centres_afterwards_ && k < result.rows(); ++k) {
    const double level =
        backend_->factors->dot(Matrix(vectors.slice_rows(k, 1)).values(), column_means());
    for (double& value : result.row(k)) value -= level;
  }
  weigh(block, result);
  return result;
}

void Design::add_transposed(const Block& block, Matrix vectors, Matrix& total) const {
  weigh(block, vectors);
  const DenseView part = vectors.view().transposed();
  const auto add = [&](const DenseView& factors) {
    add_scaled(total.values(), backend_->products->cross(factors, block.X, shift()).values());
  };
  backend_->context.device.is_host() ? add(part) : add(Workspace(*backend_, part).view());
  for (Index k = 0; centres_afterwards_ && k < total.rows(); ++k)
    add_scaled(total.row(k), column_means(), -sum(vectors.row(k)));
  for (Index k = 0; k < total.rows(); ++k) {
    for (const Index j : constants_) total(k, j) = 0;
  }
}

Matrix Design::along_rows(const std::function<Matrix(const Block&)>& of_block) const {
  if (blocks_.size() == 1) return of_block(loaded(blocks_.front()));
  Matrix result;
  Index first = 0;
  for (const Block& block : pass_over(blocks_)) {
    const Matrix part = of_block(block);
    if (result.rows() == 0) result = Matrix(part.rows(), local_rows(blocks_));
    copy_on_host(part.view(), result.mutable_view().slice_columns(first, part.columns()));
    first += part.columns();
  }
  return result;
}

Matrix Design::targets(Range chosen) const {
  return along_rows([&](const Block& block) { return targets_in(block, chosen); });
}

Matrix Design::times(const DenseView& vectors) const {
  return along_rows([&](const Block& block) { return times_in(block, vectors); });
}

Matrix Design::transposed_times(Matrix vectors) const {
  Matrix total(vectors.rows(), columns());
  if (blocks_.size() == 1) {
    add_transposed(loaded(blocks_.front()), std::move(vectors), total);
  } else {
    Index first = 0;
    for (const Block& block : pass_over(blocks_)) {
      add_transposed(block, Matrix(vectors.view().slice_columns(first, block.X.rows())), total);
      first += block.X.rows();
    }
  }
  sum_over_ranks(backend_->context, total.values());
  return total;
}

Matrix Design::gram_times(const DenseView& vectors) const {
  Matrix total(vectors.rows, columns());
  for (const Block& block : pass_over(blocks_))
    add_transposed(block, times_in(block, vectors), total);
  sum_over_ranks(backend_->context, total.values());
  return total;
}

Misfit Design::misfit(const DenseView& coefficients, Index first) const {
  const Index count = coefficients.rows;
  const bool is_zero = largest_magnitude(Matrix(coefficients).values()) == 0;
  Misfit result{Matrix(count, columns()), std::vector<double>(count), std::vector<double>(count)};
  for (const Block& block : pass_over(blocks_)) {
    const Matrix wanted = targets_in(block, {first, count});
    Matrix residuals = wanted;
    if (!is_zero) add_scaled(residuals.values(), times_in(block, coefficients).values(), -1);
    for (Index k = 0; k < count; ++k) {
      result.squares[k] += backend_->factors->dot(residuals.row(k), residuals.row(k));
      result.with_target[k] += backend_->factors->dot(residuals.row(k), wanted.row(k));
    }
    add_transposed(block, std::move(residuals), result.correlations);
  }
  sum_over_ranks(backend_->context, result.correlations.values());
  sum_over_ranks(backend_->context, result.squares);
  sum_over_ranks(backend_->context, result.with_target);
  return result;
}

double Design::row_dot(Doubles a, Doubles b) const {
  return sum_over_ranks(backend_->context, backend_->factors->dot(a, b));
}

std::vector<double> Design::intercepts(const Matrix& coefficients) const {
  std::vector<double> result(coefficients.rows());
  for (Index k = 0; k < coefficients.rows(); ++k)
    result[k] = target_means()[k] - dot(column_means(), coefficients.row(k));
  return result;
}

}  // namespace hasten::algorithms
