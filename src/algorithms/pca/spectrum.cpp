#include "algorithms/pca/spectrum.hpp"

#include <cmath>

#include "algorithms/statistics/scatter.hpp"
#include "core/buffer.hpp"
#include "core/eigen.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

/// An eigenvalue down to this share of the largest keeps eleven digits.
constexpr double trusted_share = 1e-5;
/// Below this share lies the rounding of the data itself.
constexpr double noise_share = 1e-28;

/// Where the values that cannot be trusted beside values[first] begin.
Index end_of_trusted(Doubles values, Index first) {
  Index end = first;
  while (end < std::ssize(values) && values[end] > trusted_share * values[first]) ++end;
  return end;
}

void set_values(std::span<double> target, Doubles values) {
  for (std::size_t i = 0; i < target.size(); ++i) target[i] = std::max(values[i], 0.0);
}

void refine_tail(const Context& context, Spectrum& spectrum, const ProjectedGram& refine) {
  const Phase phase(context, "refinement");
  auto& values = spectrum.values;
  for (Index first = 0; values[first] > noise_share * values[0];) {
    first = end_of_trusted(values, first);
    const Index count = std::ssize(values) - first;
    if (count == 0) return;
    const auto tail = spectrum.axes.mutable_view().slice_rows(first, count);
    const SymmetricEigen eigen(context, refine(tail));
    set_values(std::span(values).subspan(first), eigen.values());
    copy_on_host(product(context, eigen.vectors(count).view(), tail).view(), tail);
  }
}

}  // namespace

bool is_resolved(Doubles values, Index count, double share) {
  const double least = share * values[0];
  return (count == 0 || values[count - 1] >= least) &&
         (count == std::ssize(values) || sum(values.subspan(count)) >= least);
}

Spectrum gram_spectrum(const Context& context, Matrix gram, Index rank, const AxisCount& count,
                       const ProjectedGram& refine) {
  const Index size = gram.rows();
  const SymmetricEigen eigen(context, std::move(gram));
  Spectrum spectrum{std::vector<double>(size), {}};
  set_values(spectrum.values, eigen.values());
  const Doubles values = Doubles(spectrum.values).first(rank);
  const Index wanted = count(values);
  if (!refine || is_resolved(values, wanted, trusted_share)) {
    spectrum.axes = eigen.vectors(wanted);
  } else {
    spectrum.axes = eigen.vectors(size);
    refine_tail(context, spectrum, refine);
    spectrum.axes.resize_rows(count(values));
  }
  spectrum.values.resize(rank);
  return spectrum;
}

Spectrum wide_spectrum(Backend& backend, const DenseView& A, const AxisCount& count) {
  const Block tall[] = {{A.transposed()}};
  Gram gram = backend.products->gram(tall[0].X, {}, DType::float64);
  if (!std::isfinite(trace(gram.products))) throw NonFiniteInput();
  Spectrum spectrum = gram_spectrum(
      backend.context, std::move(gram.products), A.rows, count,
      [&](const DenseView& basis) { return projected_gram(backend, tall, {}, basis); });
  spectrum.axes = axes_from_left(backend, A, {}, spectrum);
  return spectrum;
}

Matrix axes_from_left(Backend& backend, const Table& X, Doubles shift, const Spectrum& spectrum) {
  const Index count = spectrum.axes.rows();
  if (count == 0) return {0, X.columns()};
  const Workspace left(backend, transposed(spectrum.axes));
  Matrix axes = backend.products->cross(left.view(), X, shift);
  const Index trusted = std::min(count, end_of_trusted(spectrum.values, 0));
  for (Index i = 0; i < trusted; ++i)
    scale(axes.row(i), 1 / std::sqrt(dot(axes.row(i), axes.row(i))));
  if (trusted < count) {
    const auto tail = axes.mutable_view().slice_rows(trusted, count - trusted);
    const auto head = axes.view().slice_rows(0, trusted);
    copy_on_host(orthonormalize_against(backend.context, Matrix(tail), head).view(), tail);
  }
  return axes;
}

}  // namespace hasten::algorithms
