#include "core/eigen.hpp"

#include <cmath>

#include "core/lapack.hpp"
#include "core/linalg.hpp"
#include "core/parallel.hpp"
#include "core/phase.hpp"
#include "core/uninterrupted.hpp"

namespace hasten {
namespace {

using Tridiagonal = SymmetricEigen::Tridiagonal;

Tridiagonal tridiagonalize(Matrix matrix) {
  const Lapack lapack;
  const int size = lapack_size(matrix.rows());
  lapack_size(matrix.rows() * matrix.rows());
  const std::vector<double> zeros(size);
  Tridiagonal form{std::move(matrix), zeros, zeros, zeros, {}};
  const int room = 32 * size;
  const Buffer<double> work(room);
  int info = 0;
  lapack->dsytrd("L", &size, form.reflections.data(), &size, form.diagonal.data(),
                 form.below.data(), form.factors.data(), work.data(), &room, &info);
  check_lapack(info, "dsytrd");
  form.rising_values = form.diagonal;
  auto below = form.below;
  lapack->dsterf(&size, form.rising_values.data(), below.data(), &info);
  check_lapack(info, "dsterf");
  return form;
}

struct VectorJob {
  Tridiagonal form;
  Index count;
};

/// Empty if it fails, as it can on tight clusters.
Matrix by_inverse_iteration(const Tridiagonal& form, Index count) {
  const Lapack lapack;
  const int size = lapack_size(std::ssize(form.diagonal));
  const int wanted = lapack_size(count);
  Matrix vectors(count, size);
  const Buffer<int> block_of(size, 1);
  const Buffer<int> block_end(size, size);
  const Buffer<int> integers(Index{2} * size);
  const Buffer<double> work(Index{5} * size);
  int info = 0;
  lapack->dstein(&size, form.diagonal.data(), form.below.data(), &wanted,
                 &form.rising_values[size - wanted], block_of.data(), block_end.data(),
                 vectors.data(), &size, work.data(), integers.data(), &integers[size], &info);
  return info == 0 && all_finite(vectors.values()) ? vectors : Matrix();
}

Matrix by_divide_and_conquer(Tridiagonal& form) {
  const Lapack lapack;
  const Index n = std::ssize(form.diagonal);
  const int size = lapack_size(n);
  const int room = lapack_size(1 + 4 * n + n * n);
  const int integer_room = lapack_size(3 + 5 * n);
  Matrix vectors(n, n);
  const Buffer<double> work(room);
  const Buffer<int> integers(integer_room);
  int info = 0;
  lapack->dstedc("I", &size, form.diagonal.data(), form.below.data(), vectors.data(), &size,
                 work.data(), &room, integers.data(), &integer_room, &info);
  check_lapack(info, "dstedc");
  return vectors;
}

Matrix tridiagonal_vectors(VectorJob& job) {
  Matrix rising;
  if (4 * job.count <= std::ssize(job.form.diagonal)) {
    rising = by_inverse_iteration(job.form, job.count);
  }
  if (rising.rows() == 0) rising = by_divide_and_conquer(job.form);
  return Matrix(rising.view().slice_rows(rising.rows() - 1, job.count, -1));
}

}  // namespace

SymmetricEigen::SymmetricEigen(const Context& context, Matrix matrix) : context_(context) {
  const Phase phase(context, "eigenvalues");
  const Index size = matrix.rows();
  if (size == 0) return;
  // A power of two keeps every digit, and the squares within range.
  double largest = 0;
  for (const double value : matrix.values()) largest = std::max(largest, std::abs(value));
  const int exponent = largest > 0 ? std::clamp(std::ilogb(largest), -1000, 1000) : 0;
  scale(matrix.values(), std::ldexp(1.0, -exponent));
  form_ = uninterrupted(context, 2 * size * size * size, std::move(matrix),
                        [](Matrix& input) { return tridiagonalize(std::move(input)); });
  values_.assign(form_.rising_values.rbegin(), form_.rising_values.rend());
  scale(values_, std::ldexp(1.0, exponent));
}

Matrix SymmetricEigen::vectors(Index count) const {
  const Phase phase(context_, "eigenvectors");
  const Index size = std::ssize(values_);
  if (count == 0) return {0, size};
  VectorJob job{{{}, {}, form_.diagonal, form_.below, form_.rising_values}, count};
  Matrix result = uninterrupted(context_, 8 * size * size * count, std::move(job),
                                [](VectorJob& input) { return tridiagonal_vectors(input); });
  apply_reflections(result);
  return result;
}

// dormtr would do this, but it writes to the reflections, so threads could not share them.
void SymmetricEigen::apply_reflections(Matrix& vectors) const {
  const Lapack lapack;
  const int size = lapack_size(vectors.columns());
  const int width = size < 256 ? 8 : 32;
  const Chunks groups{size - 1, width};
  const Buffer<double> triangles(groups.count() * width * width);
  const auto reflections_from = [&](Index i) { return &form_.reflections.row(i)[i + 1]; };
  const Index group_cost = Index{size} * width * width / 8;
  parallel_for(context_, chunks_by_cost(groups.count(), group_cost), [&](Range range, int) {
    for (Index g = range.first; g < range.end(); ++g) {
      const int length = lapack_size(size - 1 - groups[g].first);
      const int count = lapack_size(groups[g].count);
      lapack->dlarft("F", "C", &length, &count, reflections_from(groups[g].first), &size,
                     &form_.factors[groups[g].first], &triangles[g * width * width], &width);
    }
  });
  const Chunks panels{vectors.rows(), vectors.rows() <= 128 ? 32 : 64};
  parallel_for(context_, panels, [&](Range panel, int) {
    const int rows = lapack_size(panel.count);
    const Buffer<double> work(panel.count * width);
    for (Index g = groups.count() - 1; g >= 0; --g) {
      checkpoint(context_);
      const int length = lapack_size(size - 1 - groups[g].first);
      const int count = lapack_size(groups[g].count);
      lapack->dlarfb("L", "N", "F", "C", &length, &rows, &count, reflections_from(groups[g].first),
                     &size, &triangles[g * width * width], &width,
                     &vectors(panel.first, groups[g].first + 1), &size, work.data(), &rows);
    }
  });
}

}  // namespace hasten
