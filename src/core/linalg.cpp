#include "core/linalg.hpp"

#include <cmath>
#include <memory>
#include <numeric>

#include "core/cholesky.hpp"
#include "core/lapack.hpp"
#include "core/parallel.hpp"
#include "core/uninterrupted.hpp"
#include "hasten/random.hpp"

namespace hasten {
namespace {

/// A view as BLAS sees it: its transpose, column-major, or itself with the flag set.
struct BlasOperand {
  const double* data;
  const char* transpose;
  int leading;

  explicit BlasOperand(const DenseView& view) : data(static_cast<const double*>(view.data)) {
    const bool by_rows = view.column_stride == 1 && view.row_stride >= view.columns;
    transpose = by_rows ? "N" : "T";
    leading = lapack_size(std::max<Index>(1, by_rows ? view.row_stride : view.column_stride));
  }
};

Matrix by_householder(const Context& context, Matrix vectors) {
  const Index operations = 4 * vectors.rows() * vectors.rows() * vectors.columns();
  return uninterrupted(context, operations, std::move(vectors), [](Matrix& matrix) {
    const Lapack lapack;
    const int length = lapack_size(matrix.columns());
    const int count = lapack_size(matrix.rows());
    const int room = 64 * std::max(count, 1);
    const Buffer<double> reflectors(count);
    const Buffer<double> work(room);
    int info = 0;
    lapack->dgeqrf(&length, &count, matrix.data(), &length, reflectors.data(), work.data(), &room,
                   &info);
    check_lapack(info, "dgeqrf");
    lapack->dorgqr(&length, &count, &count, matrix.data(), &length, reflectors.data(), work.data(),
                   &room, &info);
    check_lapack(info, "dorgqr");
    return std::move(matrix);
  });
}

}  // namespace

double dot(Doubles a, Doubles b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

double sum(Doubles values) { return std::reduce(values.begin(), values.end(), 0.0); }

double largest_magnitude(Doubles values) {
  double largest = 0;
  for (const double value : values) {
    if (std::isnan(value)) return value;
    largest = std::max(largest, std::abs(value));
  }
  return largest;
}

double trace(const Matrix& square) {
  double total = 0;
  for (Index i = 0; i < square.rows(); ++i) total += square(i, i);
  return total;
}

bool all_finite(Doubles values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

void add_scaled(std::span<double> target, Doubles source, double factor) {
  for (std::size_t i = 0; i < source.size(); ++i) target[i] += factor * source[i];
}

void scale(std::span<double> values, double factor) {
  for (double& value : values) value *= factor;
}

Matrix transposed(const Matrix& matrix) { return Matrix(matrix.view().transposed()); }

void mirror_lower(Matrix& square) {
  constexpr Index tile = 16;
  for (Index first = 0; first < square.rows(); first += tile) {
    for (Index j = 0; j < std::min(first + tile, square.rows()); ++j) {
      for (Index i = std::max(first, j); i < std::min(first + tile, square.rows()); ++i) {
        square(j, i) = square(i, j);
      }
    }
  }
}

void add_product(const Context& context, Matrix& target, const DenseView& a, const DenseView& b,
                 double factor) {
  if (a.columns == 0) return;
  const Lapack lapack;
  const Chunks rows{a.rows, 128};
  const Chunks columns{b.columns, a.rows * b.columns < (1 << 18) && a.rows > 16 ? 128 : 512};
  const Chunks depths{a.columns, 4096};
  parallel_for(context, rows.count() * columns.count(), [&](Index task, int) {
    const Range i = rows[task / columns.count()];
    const Range j = columns[task % columns.count()];
    for (Index part = 0; part < depths.count(); ++part) {
      checkpoint(context);
      const Range k = depths[part];
      const BlasOperand left(a.slice_rows(i.first, i.count).slice_columns(k.first, k.count));
      const BlasOperand right(b.slice_rows(k.first, k.count).slice_columns(j.first, j.count));
      const int sizes[] = {lapack_size(j.count), lapack_size(i.count), lapack_size(k.count),
                           lapack_size(target.columns())};
      const double one = 1;
      lapack->dgemm(right.transpose, left.transpose, &sizes[0], &sizes[1], &sizes[2], &factor,
                    right.data, &right.leading, left.data, &left.leading, &one,
                    &target(i.first, j.first), &sizes[3]);
    }
  });
}

Matrix product(const Context& context, const DenseView& a, const DenseView& b) {
  Matrix result(a.rows, b.columns);
  add_product(context, result, a, b);
  return result;
}

Whitening whitening(const Context& context, Matrix gram) {
  const Index size = gram.rows();
  std::vector<double> squares(size);
  for (Index i = 0; i < size; ++i) {
    squares[i] = gram(i, i);
    for (Index j = 0; j < size && squares[i] == 0; ++j) gram(i, j) = gram(j, i) = 0;
    // The small excess keeps the matrix positive definite.
    gram(i, i) = squares[i] > 0 ? squares[i] * (1 + 2e-15 * static_cast<double>(size + 16)) : 1;
  }
  Whitening result{inverse_cholesky(context, std::move(gram))};
  for (Index i = 0; i < size; ++i) {
    if (squares[i] == 0) result.mix(i, i) = 0;
    double row = 0;
    for (Index j = 0; j <= i; ++j) row += result.mix(i, j) * result.mix(i, j) * squares[j];
    result.amplification = std::max(result.amplification, row);
  }
  return result;
}

Matrix orthonormalize(const Context& context, Matrix vectors) {
  // Products share out among threads, which Householder's method does not; but they need vectors
  // that are far from dependent.
  while (vectors.rows() > 32) {
    Matrix gram = product(context, vectors.view(), vectors.view().transposed());
    bool in_range = true;
    for (Index i = 0; i < gram.rows(); ++i) in_range &= gram(i, i) > 1e-250 && gram(i, i) < 1e250;
    if (!in_range) break;
    const Whitening step = whitening(context, std::move(gram));
    if (!(step.amplification < 1e8)) break;
    vectors = product(context, step.mix.view(), vectors.view());
    if (step.is_exact()) return vectors;
  }
  return by_householder(context, std::move(vectors));
}

Matrix orthonormalize_against(const Context& context, Matrix vectors, const DenseView& basis) {
  // Noise at the level of rounding gives a direction to a vector that lies within the basis.
  double longest = 0;
  for (Index i = 0; i < vectors.rows(); ++i) {
    longest = std::max(longest, dot(vectors.row(i), vectors.row(i)));
  }
  const double amplitude =
      longest > 0 ? 0x1p-50 * std::sqrt(longest / static_cast<double>(vectors.columns())) : 1;
  RandomState random(static_cast<std::uint32_t>(basis.rows));
  for (double& value : vectors.values()) value += amplitude * (random.next_word() * 0x1p-31 - 1);
  // A round that removes much of a vector amplifies what rounding left of the basis, and a basis
  // grown from such vectors decays exponentially. So the last round must remove next to nothing.
  constexpr int most_rounds = 8;
  for (int round = 0; round < most_rounds; ++round) {
    const Matrix overlap = product(context, vectors.view(), basis.transposed());
    add_product(context, vectors, overlap.view(), basis, -1);
    vectors = orthonormalize(context, std::move(vectors));
    if (round > 0 && dot(overlap.values(), overlap.values()) < 1e-4) break;
  }
  return vectors;
}

Svd svd(const Context& context, Matrix matrix) {
  if (matrix.rows() > 32 && matrix.columns() > 2 * matrix.rows()) {
    const Matrix basis = orthonormalize(context, matrix);
    Svd result = svd(context, product(context, matrix.view(), basis.view().transposed()));
    result.right = product(context, result.right.view(), basis.view());
    return result;
  }
  const Index operations = 20 * matrix.rows() * matrix.rows() * matrix.columns();
  return uninterrupted(context, operations, std::move(matrix), [](Matrix& input) {
    const Lapack lapack;
    const int length = lapack_size(input.columns());
    const int count = lapack_size(input.rows());
    Svd result{Matrix(count, count), std::vector<double>(count), Matrix(count, length)};
    const Buffer<int> integers(Index{8} * count);
    const auto run = [&](double* work, int room) {
      int info = 0;
      lapack->dgesdd("S", &length, &count, input.data(), &length, result.values.data(),
                     result.right.data(), &length, result.left.data(), &count, work, &room,
                     integers.data(), &info);
      check_lapack(info, "dgesdd");
    };
    double wanted = 0;
    run(&wanted, -1);
    const Buffer<double> work(static_cast<Index>(wanted));
    run(work.data(), lapack_size(work.size()));
    result.left = transposed(result.left);
    return result;
  });
}

}  // namespace hasten
