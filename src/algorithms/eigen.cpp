#include "algorithms/eigen.hpp"

#include <cmath>

#include "core/lapack.hpp"
#include "core/linalg.hpp"
#include "core/parallel.hpp"
#include "core/phase.hpp"
#include "core/uninterrupted.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

/// Bisection and inverse iteration pay while the pairs that are wanted are few.
bool are_few(Index count, Index size) { return 4 * count <= size; }

std::vector<double> all_values(Tridiagonal form) {
  const Lapack lapack;
  const int size = lapack_size(std::ssize(form.diagonal));
  int info = 0;
  lapack->dsterf(&size, form.diagonal.data(), form.below.data(), &info);
  check_lapack(info, "dsterf");
  return {form.diagonal.rbegin(), form.diagonal.rend()};
}

struct VectorJob {
  Tridiagonal form;
  std::vector<double> rising_values;
};

/// Empty if it fails, as it can on tight clusters.
Matrix by_inverse_iteration(const Tridiagonal& form, Doubles rising_values) {
  const Index count = std::ssize(rising_values);
  const Lapack lapack;
  const int size = lapack_size(std::ssize(form.diagonal));
  const int wanted = lapack_size(count);
  Matrix vectors(count, size);
  const Buffer<int> block_of(size, 1);
  const Buffer<int> block_end(size, size);
  const Buffer<int> integers(Index{2} * size);
  const Buffer<double> work(Index{5} * size);
  int info = 0;
  lapack->dstein(&size, form.diagonal.data(), form.below.data(), &wanted, rising_values.data(),
                 block_of.data(), block_end.data(), vectors.data(), &size, work.data(),
                 integers.data(), &integers[size], &info);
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
  const Index count = std::ssize(job.rising_values);
  Matrix rising;
  if (are_few(count, std::ssize(job.form.diagonal)))
    rising = by_inverse_iteration(job.form, job.rising_values);
  if (rising.rows() == 0) rising = by_divide_and_conquer(job.form);
  return Matrix(rising.view().slice_rows(rising.rows() - 1, count, -1));
}

}  // namespace

SymmetricEigen::SymmetricEigen(Backend& backend, Matrix matrix)
    : backend_(backend), size_(matrix.rows()) {
  const Phase phase(backend.context, "tridiagonal form");
  lapack_size(size_ * size_);
  if (!all_finite(matrix.values())) throw NonFiniteInput();
  // A power of two keeps every digit, and the squares within range.
  double largest = 0;
  for (const double value : matrix.values()) largest = std::max(largest, std::abs(value));
  if (largest > 0) exponent_ = std::clamp(std::ilogb(largest), -1000, 1000);
  scale(matrix.values(), std::ldexp(1.0, -exponent_));
  form_ = backend.factors->tridiagonalize(std::move(matrix));
}

void SymmetricEigen::find_values(Index count) {
  if (count <= std::ssize(known_values_)) return;
  const Phase phase(backend_.context, "eigenvalues");
  // Bisection also shares out among threads, and can be cancelled.
  const bool bisects = are_few(count, size_) || size_ > 1500;
  known_values_ = bisects ? backend_.factors->leading_values(form_.T, count) : all_values(form_.T);
}

std::vector<double> SymmetricEigen::values(Index count) {
  find_values(count);
  std::vector<double> result(known_values_.begin(), known_values_.begin() + count);
  scale(result, std::ldexp(1.0, exponent_));
  return result;
}

Matrix SymmetricEigen::vectors(Index count) {
  if (count == 0) return {0, size_};
  find_values(count);
  const Phase phase(backend_.context, "eigenvectors");
  VectorJob job{form_.T, {known_values_.rend() - count, known_values_.rend()}};
  Matrix result = uninterrupted(backend_.context, 8 * size_ * size_ * count, std::move(job),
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
  parallel_for(backend_.context, chunks_by_cost(groups.count(), group_cost), [&](Range range, int) {
    for (Index g = range.first; g < range.end(); ++g) {
      const int length = lapack_size(size - 1 - groups[g].first);
      const int count = lapack_size(groups[g].count);
      lapack->dlarft("F", "C", &length, &count, reflections_from(groups[g].first), &size,
                     &form_.factors[groups[g].first], &triangles[g * width * width], &width);
    }
  });
  const Chunks panels{vectors.rows(), vectors.rows() <= 128 ? 32 : 64};
  parallel_for(backend_.context, panels, [&](Range panel, int) {
    const int rows = lapack_size(panel.count);
    const Buffer<double> work(panel.count * width);
    for (Index g = groups.count() - 1; g >= 0; --g) {
      checkpoint(backend_.context);
      const int length = lapack_size(size - 1 - groups[g].first);
      const int count = lapack_size(groups[g].count);
      lapack->dlarfb("L", "N", "F", "C", &length, &rows, &count, reflections_from(groups[g].first),
                     &size, &triangles[g * width * width], &width,
                     &vectors(panel.first, groups[g].first + 1), &size, work.data(), &rows);
    }
  });
}

}  // namespace hasten::algorithms
