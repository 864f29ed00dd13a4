// The subspaces are those of randomized.cpp. But a product with a sparse table costs no more than
// normalising its result, so here that is done only on the table's shorter side, once an iteration,
// unless the Gram matrix shows that this has cost digits.
#include "algorithms/pca/sparse_randomized.hpp"

#include "core/constants.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"

namespace hasten::algorithms {
namespace {

/// Vectors that are this far from orthogonal still span their space to ten digits.
constexpr double most_usable = 1e12;
/// From this near, one round of Cholesky QR makes them orthonormal to twelve.
constexpr double most_final = 1e3;

/// Long vectors, as the columns of a view.
struct Vectors {
  DenseView view;
  std::shared_ptr<void> owner;

  static Vectors from_rows(Matrix rows) {
    const auto held = std::make_shared<Matrix>(std::move(rows));
    return {held->view().transposed(), held};
  }
};

class SubspaceIteration {
 public:
  SubspaceIteration(Backend& backend, const CsrView& X, Index count)
      : backend_(backend),
        X_(X),
        is_wide_(X.rows < X.columns),
        count_(std::min({count, X.rows, X.columns})),
        width_(round_up(count_, 4)) {}

  /// The first vectors of `count`, which are all drawn.
  Vectors drawn(Index count, RandomState& random) const {
    const Phase phase(backend_.context, "draws");
    const Index length = std::min(X_.rows, X_.columns);
    const auto held = std::make_shared<Buffer<double>>(length * width_);
    for (Index i = 0; i < length; ++i) {
      if (i % 1024 == 0) phase.reached(i);
      for (Index j = 0; j < width_; ++j) (*held)[i * width_ + j] = j < count_ ? random.normal() : 0;
      for (Index j = count_; j < count; ++j) random.normal();
    }
    return {row_major(held->data(), length, width_), held};
  }

  void iterate(Vectors& basis) const {
    Vectors sketch = times(std::move(basis), is_wide_);
    basis = times(sketch, !is_wide_);
    if (Whitening step = whitening_of(gram_of(basis)); step.amplification < most_usable) {
      sketch = {};
      step.mix.resize_rows(width_);
      basis = mixed(basis, step.mix.view());
      return;
    }
    basis = {};
    const Matrix sketch_mix = condition(sketch);
    sketch = mixed(sketch, sketch_mix.view());
    basis = times(std::move(sketch), !is_wide_);
    const Matrix mix = condition(basis);
    basis = mixed(basis, mix.view());
  }

  /// The SVD of the table as seen from the space that it maps `basis` to.
  [[nodiscard]] Spectrum finish(Vectors basis, Index count) const {
    const Context& context = backend_.context;
    Vectors sketch = times(std::move(basis), is_wide_);
    const Matrix sketch_mix = condition(sketch);
    Vectors image = times(sketch, !is_wide_);
    if (!is_wide_) sketch = {};
    image = mixed(image, sketch_mix.view());

    const Matrix gram = gram_of(image);
    const Whitening step = whitening_of(gram);
    const bool is_small = step.amplification < most_final;
    // The image is a triangle times orthonormal vectors, so the triangle's SVD gives the image's.
    Svd small = svd(context, is_small ? product(context, gram.view(), step.mix.view().transposed())
                                      : Matrix(image.view.transposed()));
    Spectrum spectrum{std::move(small.values), std::move(small.right)};
    spectrum.values.resize(count);
    for (double& value : spectrum.values) value *= value;
    spectrum.axes.resize_rows(count);
    if (is_wide_) {
      image = {};
      spectrum.axes = combined(sketch, small.left.view().slice_rows(0, count), sketch_mix);
    } else if (is_small) {
      spectrum.axes = combined(image, spectrum.axes.view(), step.mix);
    }
    return spectrum;
  }

 private:
  [[nodiscard]] Vectors projected(const Table& table, const DenseView& weights, DType dtype) const {
    const auto held = std::make_shared<Workspace>(backend_, table.rows(), weights.columns, dtype);
    if (!backend_.products->project(table, {.weights = weights}, held->view()))
      throw NonFiniteInput();
    return {held->view(), held};
  }

  /// X vectors, or Xᵀ vectors. They are let go of as soon as that is done.
  [[nodiscard]] Vectors times(Vectors vectors, bool transposes) const {
    const Vectors own = std::move(vectors);
    if (transposes)
      return Vectors::from_rows(
          backend_.products->cross(own.view.slice_columns(0, count_), X_, {}));
    Vectors result = projected(X_, own.view, is_wide_ ? DType::float64 : X_.dtype);
    result.view = result.view.slice_columns(0, count_);
    return result;
  }

  [[nodiscard]] Vectors mixed(const Vectors& vectors, const DenseView& mix) const {
    return projected(vectors.view, mix.transposed(), DType::float64);
  }

  /// choice × mix × the vectors, as rows.
  [[nodiscard]] Matrix combined(const Vectors& vectors, const DenseView& choice,
                                const Matrix& mix) const {
    const Matrix both = product(backend_.context, choice, mix.view());
    return product(backend_.context, both.view(), vectors.view.transposed());
  }

  [[nodiscard]] Matrix gram_of(const Vectors& vectors) const {
    return backend_.products->gram(vectors.view, {}, DType::float64, {}).products;
  }

  /// Its amplification is infinite if a vector is zero, or too short or long to square.
  [[nodiscard]] Whitening whitening_of(const Matrix& gram) const {
    for (Index i = 0; i < gram.rows(); ++i) {
      if (!(gram(i, i) > 1e-250 && gram(i, i) < 1e250)) return {{}, infinity};
    }
    return whitening(backend_.context, gram);
  }

  /// Brings the vectors near enough to orthogonal, and returns the mix that makes them orthonormal.
  Matrix condition(Vectors& vectors) const {
    // Householder's method or two rounds suffice, unless the vectors have overflowed.
    for (int round = 0; round < 4; ++round) {
      Whitening step = whitening_of(gram_of(vectors));
      if (step.amplification < most_final) return std::move(step.mix);
      vectors = step.amplification < most_usable
                    ? mixed(vectors, step.mix.view())
                    : Vectors::from_rows(
                          orthonormalize(backend_.context, Matrix(vectors.view.transposed())));
    }
    throw NonFiniteInput();
  }

  Backend& backend_;
  CsrView X_;
  bool is_wide_;
  Index count_;
  /// With vectors of zeros up to this many, the sparse product reads a basis without a copy.
  Index width_;
};

}  // namespace

Spectrum sparse_randomized_spectrum(Backend& backend, const CsrView& X,
                                    const PcaParameters& parameters, RandomState& random) {
  const Phase phase(backend.context, "power iterations", parameters.power_iterations + 1);
  const Index count = parameters.components + parameters.oversamples;
  const SubspaceIteration subspace(backend, X, count);
  Vectors basis = subspace.drawn(count, random);
  for (Index iteration = 0; iteration < parameters.power_iterations; ++iteration) {
    subspace.iterate(basis);
    phase.reached(iteration + 1);
  }
  return subspace.finish(std::move(basis), parameters.components);
}

}  // namespace hasten::algorithms
