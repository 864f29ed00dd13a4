// Subspace iteration (Halko, Martinsson and Tropp, 2011). The result depends on the subspaces
// alone, so with scikit-learn's draws it is scikit-learn's, however the bases are normalised on the
// way.
#include "algorithms/pca/randomized.hpp"

#include <cmath>

#include "collective/collective.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

Matrix draw_normal(RandomState& random, Index rows, Index columns, const Context& context) {
  const Phase phase(context, "draws");
  Matrix draws(rows, columns);
  for (Index i = 0; i < rows; ++i) {
    if (i % 1024 == 0) phase.reached(i);
    for (double& value : draws.row(i)) value = random.normal();
  }
  return draws;
}

/// The tall matrix (X - mean) axesᵀ, in the backend's memory and the type of the data. The part of
/// a block that is fetched is not kept, but made again by the same steps.
class Sketch {
 public:
  Sketch(Backend& backend, Blocks blocks, Doubles mean, Matrix axes)
      : backend_(backend), blocks_(blocks), mean_(mean), axes_(std::move(axes)) {
    if (is_streamed(blocks)) {
      steps_.push_back(axes_);
      return;
    }
    for (const Block& block : blocks) parts_.push_back(project(block.X, mean, axes_));
  }

  [[nodiscard]] const Matrix& axes() const { return axes_; }

  /// The rows of all ranks, in any order.
  [[nodiscard]] Matrix read() const {
    std::vector<double> values;
    for_each_part([&](const Workspace& part, const Table&) {
      const Matrix rows = part.read();
      values.insert(values.end(), rows.values().begin(), rows.values().end());
    });
    values = gather_from_ranks(backend_.context, std::move(values));
    return Matrix(row_major(values.data(), std::ssize(values) / axes_.rows(), axes_.rows()));
  }

  /// One round of Cholesky QR, whose error grows with the square of the condition. Returns whether
  /// that is negligible. Columns that hold only rounding noise become zero.
  bool normalize() {
    const Context& context = backend_.context;
    const Index size = axes_.rows();
    Matrix gram(size, size);
    for_each_part([&](const Workspace& part, const Table&) {
      add_scaled(gram.values(),
                 backend_.products->gram(part.view(), {}, DType::float64, {}).products.values());
    });
    sum_over_ranks(context, gram.values());
    drop_noise(gram);
    const Whitening step = whitening(context, std::move(gram));
    for (Workspace& part : parts_) part = project(part.view(), {}, step.mix);
    if (parts_.empty()) steps_.push_back(step.mix);
    axes_ = product(context, step.mix.view(), axes_.view());
    return step.is_exact();
  }

  /// This matrix transposed, times X - mean.
  [[nodiscard]] Matrix cross() const {
    Matrix total(axes_.rows(), axes_.columns());
    for_each_part([&](const Workspace& part, const Table& X) {
      add_scaled(total.values(), backend_.products->cross(part.view(), X, mean_).values());
    });
    sum_over_ranks(backend_.context, total.values());
    return total;
  }

 private:
  void for_each_part(const std::function<void(const Workspace&, const Table&)>& visit) const {
    for (std::size_t b = 0; b < parts_.size(); ++b) visit(parts_[b], blocks_[b].X);
    if (!parts_.empty()) return;
    for (const Block& block : pass_over(blocks_)) {
      Workspace part = project(block.X, mean_, steps_.front());
      for (const Matrix& mix : std::span(steps_).subspan(1)) part = project(part.view(), {}, mix);
      visit(part, block.X);
    }
  }

  /// Marks the columns along whose axes the data does not extend.
  void drop_noise(Matrix& gram) const {
    const double noise = blocks_.front().X.dtype() == DType::float32 ? 0x1p-21 : 0x1p-48;
    std::vector<double> gains(gram.rows());
    for (Index i = 0; i < gram.rows(); ++i) {
      if (gram(i, i) > 0) gains[i] = gram(i, i) / dot(axes_.row(i), axes_.row(i));
    }
    const double least = noise * noise * std::ranges::max(gains);
    for (Index i = 0; i < gram.rows(); ++i) {
      if (!(gains[i] > least)) gram(i, i) = 0;
    }
  }

  [[nodiscard]] Workspace project(const Table& X, Doubles shift, const Matrix& axes) const {
    Workspace result(backend_, X.rows(), axes.rows(), X.dtype());
    const LinearMap map{.shift = shift, .weights = axes.view().transposed()};
    if (!backend_.products->project(X, map, result.view())) throw NonFiniteInput();
    return result;
  }

  Backend& backend_;
  Blocks blocks_;
  Doubles mean_;
  Matrix axes_;
  std::vector<Workspace> parts_;
  std::vector<Matrix> steps_;
};

/// leftᵀ (X - mean), where `left` has a row for each of those of all ranks.
Matrix mixed_rows(Backend& backend, Blocks blocks, Doubles mean, const Matrix& left) {
  const std::vector<Index> firsts = first_rows(backend.context, blocks);
  Matrix total(left.columns(), blocks.front().X.columns());
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    const Table X = loaded(blocks[b]).X;
    const Workspace own(backend, left.view().slice_rows(firsts[b], X.rows()), X.dtype());
    add_scaled(total.values(), backend.products->cross(own.view(), X, mean).values());
  }
  sum_over_ranks(backend.context, total.values());
  return total;
}

Spectrum truncate(std::vector<double> singular_values, Matrix axes, Index count) {
  singular_values.resize(count);
  for (double& value : singular_values) value *= value;
  axes.resize_rows(count);
  return {std::move(singular_values), std::move(axes)};
}

}  // namespace

RandomizedSpectrum randomized_spectrum(Backend& backend, Blocks blocks, Doubles mean,
                                       const PcaParameters& parameters, RandomState& random) {
  const Context& context = backend.context;
  const Phase phase(context, "power iterations", parameters.power_iterations + 1);
  const Table& first = blocks.front().X;
  const auto rows = static_cast<Index>(total_rows(context, blocks));
  const bool wide = rows < first.columns();
  const Index count = parameters.components;
  const Index shorter = std::min(rows, first.columns());
  Matrix draws = draw_normal(random, shorter, count + parameters.oversamples, context);
  draws = Matrix(draws.view().slice_columns(0, std::min(draws.columns(), shorter)));

  // scikit-learn works on the transpose of wide data, and so starts and ends half a step later.
  Matrix axes = wide ? mixed_rows(backend, blocks, mean, draws) : transposed(draws);
  for (Index iteration = 0; iteration < parameters.power_iterations; ++iteration) {
    Sketch sketch(backend, blocks, mean, orthonormalize(context, std::move(axes)));
    sketch.normalize();
    axes = sketch.cross();
    phase.reached(iteration + 1);
  }
  Sketch sketch(backend, blocks, mean, orthonormalize(context, std::move(axes)));
  if (wide) {
    Svd small = svd(context, transposed(sketch.read()));
    Matrix right = product(context, small.left.view(), sketch.axes().view());
    return {truncate(std::move(small.values), std::move(right), count), {}};
  }
  for (int round = 0; round < 4 && !sketch.normalize(); ++round)
    phase.reached(parameters.power_iterations);
  Svd small = svd(context, sketch.cross());
  Matrix training_axes =
      product(context, small.left.view().slice_rows(0, count), sketch.axes().view());
  for (Index i = 0; i < count; ++i) scale(training_axes.row(i), small.values[i]);
  return {truncate(std::move(small.values), std::move(small.right), count),
          std::move(training_axes)};
}

}  // namespace hasten::algorithms
