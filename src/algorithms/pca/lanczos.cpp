// Block Lanczos with full reorthogonalisation and thick restarts (Wu and Simon, 2000). A block of
// vectors shares each pass over the data, and finds repeated eigenvalues.
#include "algorithms/pca/lanczos.hpp"

#include <cmath>

#include "algorithms/eigen.hpp"
#include "collective/collective.hpp"
#include "core/buffer.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"
#include "hasten/errors.hpp"
#include "hasten/random.hpp"

namespace hasten::algorithms {
namespace {

constexpr Index block_size = 4;
constexpr double tolerance = 1e-13;
constexpr Index most_restarts = 10'000;

/// Multiplies each row by a symmetric, positive semi-definite matrix.
using Operator = std::function<Matrix(const Matrix&)>;

class Krylov {
 public:
  Krylov(Backend& backend, const Operator& apply, Index length, Index capacity)
      : backend_(backend),
        context_(backend.context),
        apply_(apply),
        basis_(capacity, length),
        projection_(capacity, capacity) {
    next_ = orthonormalize_against(context_, Matrix(std::min(block_size, length), length), basis());
  }

  /// Adds blocks while they fit.
  void fill() {
    while (next_.rows() > 0 && size_ + next_.rows() <= basis_.rows()) extend();
  }

  /// Keeps the `kept` best approximations, and says whether the first `count` have converged.
  bool restart(Index count, Index kept, Spectrum& best) {
    SymmetricEigen eigen(backend_,
                         Matrix(projection_.view().slice_rows(0, size_).slice_columns(0, size_)));
    kept = std::min(kept, size_);
    const Matrix mix = eigen.vectors(kept);
    const Index last = coupling_.rows();
    const Matrix residuals =
        product(context_, mix.view().slice_columns(size_ - last, last), coupling_.view());
    best.axes = product(context_, mix.view(), basis());
    best.values = eigen.values(kept);
    size_ = kept;
    std::ranges::fill(projection_.values(), 0);
    for (Index i = 0; i < kept; ++i) {
      basis_.set_row(i, best.axes.row(i));
      projection_(i, i) = best.values[i];
    }
    for (Index i = 0; i < count; ++i) {
      const double residual = std::sqrt(dot(residuals.row(i), residuals.row(i)));
      const double limit = std::max(std::sqrt(std::abs(best.values[i] / best.values[0])), 0.02);
      if (residual > tolerance * limit * best.values[0]) return false;
    }
    return true;
  }

 private:
  [[nodiscard]] DenseView basis() const { return basis_.view().slice_rows(0, size_); }

  void extend() {
    const Index first = size_;
    for (Index i = 0; i < next_.rows(); ++i) basis_.set_row(size_++, next_.row(i));
    const Matrix images = apply_(next_);
    const Matrix overlap = product(context_, images.view(), basis().transposed());
    for (Index i = first; i < size_; ++i) {
      for (Index j = 0; j <= i; ++j) projection_(i, j) = projection_(j, i) = overlap(i - first, j);
    }
    const Index room = std::min(images.rows(), basis_.columns() - size_);
    next_ = orthonormalize_against(context_, Matrix(images.view().slice_rows(0, room)), basis());
    coupling_ = product(context_, images.view(), next_.view().transposed());
  }

  Backend& backend_;
  const Context& context_;
  const Operator& apply_;
  Matrix basis_;
  Matrix projection_;  ///< The operator within the basis.
  Matrix next_;
  Matrix coupling_;  ///< From the last block to the next: all that leaks out of the basis.
  Index size_ = 0;
};

Spectrum leading_eigenpairs(Backend& backend, const Operator& apply, Index length, Index count) {
  const Phase phase(backend.context, "lanczos");
  const Index kept = count + std::max(count / 4, 2 * block_size);
  Index capacity = kept + round_up(std::max(count, 10 * block_size), block_size);
  if (capacity + block_size > length) capacity = length;
  Krylov space(backend, apply, length, capacity);
  Spectrum best;
  for (Index restarts = 0; restarts < most_restarts; ++restarts) {
    space.fill();
    if (!space.restart(count, kept, best)) continue;
    best.axes.resize_rows(count);
    best.values.resize(count);
    for (double& value : best.values) value = std::max(value, 0.0);
    return best;
  }
  throw Error("the Lanczos iteration did not converge");
}

}  // namespace

Spectrum lanczos_spectrum(Backend& backend, Blocks blocks, Doubles mean, Index count) {
  const Context& context = backend.context;
  const Table& first = blocks.front().X;
  const auto coordinates = [&](const Table& X, const Matrix& axes) {
    Workspace result(backend, X.rows(), axes.rows());
    backend.products->project(X, {.shift = mean, .weights = axes.view().transposed()},
                              result.view());
    return result;
  };
  // The basis is the main cost in memory, so it goes on the shorter side where there is a choice.
  if (is_whole(context, blocks) && first.rows() < first.columns()) {
    const Operator apply = [&](const Matrix& left) {
      const Workspace columns(backend, transposed(left));
      return transposed(
          coordinates(first, backend.products->cross(columns.view(), first, mean)).read());
    };
    Spectrum spectrum = leading_eigenpairs(backend, apply, first.rows(), count);
    spectrum.axes = axes_from_left(backend, first, mean, spectrum);
    return spectrum;
  }
  const Operator apply = [&](const Matrix& axes) {
    Matrix total(axes.rows(), axes.columns());
    for (const Block& block : pass_over(blocks)) {
      const Matrix part = backend.products->cross(coordinates(block.X, axes).view(), block.X, mean);
      add_scaled(total.values(), part.values());
    }
    sum_over_ranks(context, total.values());
    return total;
  };
  return leading_eigenpairs(backend, apply, first.columns(), count);
}

}  // namespace hasten::algorithms
