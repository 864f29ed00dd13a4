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
constexpr Index stretch = 512;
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

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] bool is_full() const {
    return next_.rows() == 0 || size_ + next_.rows() > basis_.rows();
  }

  /// Adds a block.
  void extend() {
    const Index first = size_;
    for (Index i = 0; i < next_.rows(); ++i) basis_.set_row(size_++, next_.row(i));
    Matrix images = apply_(next_);
    // But for rounding, the images overlap only the recent vectors. With those gone, one pass over
    // the whole basis leaves nothing.
    const Matrix recent = remove_overlap(images, recent_);
    const Matrix rest = remove_overlap(images, 0);
    for (Index i = first; i < size_; ++i) {
      for (Index j = 0; j <= i; ++j) {
        projection_(i, j) = projection_(j, i) =
            rest(i - first, j) + (j >= recent_ ? recent(i - first, j - recent_) : 0);
      }
    }
    recent_ = first;
    next_ = next_block(images, rest);
    coupling_ = overlap(images, next_.view());
  }

  /// Whether the `count` best approximations have converged.
  bool has_converged(Index count) {
    SymmetricEigen eigen(backend_, projection());
    const Matrix mix = eigen.vectors(count);
    const std::vector<double> values = eigen.values(count);
    // A value that fills a block may have more copies, so the space gets all its room to find them.
    for (Index i = block_size - 1; i < count && !is_full(); ++i) {
      if (values[i - (block_size - 1)] - values[i] <= 1e-10 * values[0]) return false;
    }
    const Index last = coupling_.rows();
    const Matrix residuals =
        product(context_, mix.view().slice_columns(size_ - last, last), coupling_.view());
    for (Index i = 0; i < count; ++i) {
      const double residual = std::sqrt(dot(residuals.row(i), residuals.row(i)));
      const double limit = std::max(std::sqrt(std::abs(values[i] / values[0])), 0.02);
      if (residual > tolerance * limit * values[0]) return false;
    }
    return true;
  }

  [[nodiscard]] Spectrum best(Index count) const {
    SymmetricEigen eigen(backend_, projection());
    Matrix axes = product(context_, eigen.vectors(count).view(), basis());
    return {eigen.values(count), std::move(axes)};
  }

  /// Keeps only the `kept` best approximations.
  void restart(Index kept) {
    const Spectrum found = best(std::min(kept, size_));
    size_ = found.axes.rows();
    recent_ = 0;
    std::ranges::fill(projection_.values(), 0);
    for (Index i = 0; i < size_; ++i) {
      basis_.set_row(i, found.axes.row(i));
      projection_(i, i) = found.values[i];
    }
  }

 private:
  [[nodiscard]] DenseView basis() const { return basis_.view().slice_rows(0, size_); }
  [[nodiscard]] Matrix projection() const {
    return Matrix(projection_.view().slice_rows(0, size_).slice_columns(0, size_));
  }

  // BLAS would spend longer packing the long vectors than multiplying them. These two take a
  // stretch at a time, for which the block stays in the first cache.
  [[nodiscard]] Chunks stretches(Index vectors) const {
    return chunks_by_cost(basis_.columns(), block_size * vectors, stretch);
  }
  template <class Visit>
  static void for_each_pair(Range part, Index block_rows, const DenseView& others,
                            const Visit& visit) {
    for (Index first = part.first; first < part.end(); first += stretch) {
      const auto length = static_cast<std::size_t>(std::min(stretch, part.end() - first));
      for (Index j = 0; j < others.rows; ++j) {
        const Doubles other(static_cast<const double*>(others.address(j, first)), length);
        for (Index i = 0; i < block_rows; ++i) visit(i, j, first, other);
      }
    }
  }

  /// block othersᵀ
  [[nodiscard]] Matrix overlap(const Matrix& block, const DenseView& others) const {
    Matrix total(block.rows(), others.rows);
    ordered_reduce(
        context_, stretches(others.rows),
        [&](Range part, int) {
          Matrix sums(block.rows(), others.rows);
          for_each_pair(part, block.rows(), others, [&](Index i, Index j, Index at, Doubles other) {
            sums(i, j) += backend_.factors->dot(block.row(i).subspan(at, other.size()), other);
          });
          return sums;
        },
        [&](const Matrix& sums) { add_scaled(total.values(), sums.values()); });
    return total;
  }

  /// With the basis from `first` on. Returns what it was.
  Matrix remove_overlap(Matrix& block, Index first) const {
    const DenseView others = basis().slice_rows(first, size_ - first);
    Matrix found = overlap(block, others);
    parallel_for(context_, stretches(others.rows), [&](Range part, int) {
      for_each_pair(part, block.rows(), others, [&](Index i, Index j, Index at, Doubles other) {
        backend_.factors->add_scaled(block.row(i).subspan(at, other.size()), other, -found(i, j));
      });
    });
    return found;
  }

  /// Orthonormal, and orthogonal to the basis. `removed` was the last overlap of the images.
  [[nodiscard]] Matrix next_block(const Matrix& images, const Matrix& removed) const {
    const Index room = std::min(images.rows(), basis_.columns() - size_);
    const Matrix gram = overlap(images, images.view());
    bool is_sound = room == images.rows();
    for (Index i = 0; i < gram.rows(); ++i) {
      is_sound &= gram(i, i) > 1e-250 && gram(i, i) < 1e250 &&
                  dot(removed.row(i), removed.row(i)) < 1e-6 * gram(i, i);
    }
    if (const Whitening step = is_sound ? whitening(context_, gram) : Whitening{};
        is_sound && step.amplification < 1e3) {
      const Matrix rough = product(context_, step.mix.view(), images.view());
      return product(context_, whitening(context_, overlap(rough, rough.view())).mix.view(),
                     rough.view());
    }
    return orthonormalize_against(context_, Matrix(images.view().slice_rows(0, room)), basis());
  }

  Backend& backend_;
  const Context& context_;
  const Operator& apply_;
  Matrix basis_;
  Matrix projection_;  ///< The operator within the basis.
  Matrix next_;
  Matrix coupling_;  ///< From the last block to the next: all that leaks out of the basis.
  Index size_ = 0;
  Index recent_ = 0;  ///< The first vector of the last block, or after a restart of all.
};

Spectrum leading_eigenpairs(Backend& backend, const Operator& apply, Index length, Index count) {
  const Phase phase(backend.context, "lanczos");
  const Index kept = count + std::max(count / 4, 2 * block_size);
  Index capacity = kept + round_up(std::max(count, 10 * block_size), block_size);
  if (capacity + block_size > length) capacity = length;
  Krylov space(backend, apply, length, capacity);
  Index work = 0;  // Since the last test, which is made when it costs a small part of that.
  for (Index restarts = 0; restarts < most_restarts;) {
    space.extend();
    const Index size = space.size();
    work += length * (size + 32);
    if (!space.is_full() && (size < kept || work / size < size * (size + 2000))) continue;
    work = 0;
    if (space.has_converged(count)) {
      Spectrum best = space.best(count);
      for (double& value : best.values) value = std::max(value, 0.0);
      return best;
    }
    if (!space.is_full()) continue;
    space.restart(kept);
    ++restarts;
  }
  throw Error("the Lanczos iteration did not converge");
}

}  // namespace

bool lanczos_is_slower(const Table& X, double rows, Index components) {
  const auto columns = static_cast<double>(X.columns());
  if (X.is_sparse()) return columns <= 300 || (columns <= rows && 8 * components > X.columns());
  const double shorter = std::min(rows, columns);
  return shorter <= 1200 || 16 * static_cast<double>(components) > shorter;
}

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
