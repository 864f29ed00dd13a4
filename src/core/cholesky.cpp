#include "core/cholesky.hpp"

#include <cmath>

#include "core/lapack.hpp"
#include "core/linalg.hpp"
#include "core/uninterrupted.hpp"

namespace hasten {
namespace {

/// The inverse of the factor in one triangle, and LAPACK's report.
template <bool IsLower>
std::pair<Matrix, int> invert_factor(const Context& context, Matrix matrix) {
  const Index operations = matrix.rows() * matrix.rows() * matrix.rows();
  return uninterrupted(context, operations, std::move(matrix), [](Matrix& input) {
    const Lapack lapack;
    const char* triangle = IsLower ? "U" : "L";  // LAPACK sees the transpose.
    const int size = lapack_size(input.rows());
    int info = 0;
    lapack->dpotrf(triangle, &size, input.data(), &size, &info);
    if (info == 0) lapack->dtrtri(triangle, "N", &size, input.data(), &size, &info);
    for (Index i = 0; i < size; ++i)
      std::ranges::fill(IsLower ? input.row(i).subspan(i + 1) : input.row(i).first(i), 0);
    return std::pair(std::move(input), info);
  });
}

}  // namespace

Cholesky::Cholesky(const Context& context, Matrix matrix) : size_(matrix.rows()) {
  // Below this, a call of LAPACK costs more than the arithmetic.
  if (matrix.rows() <= 16) {
    lower_ = std::move(matrix);
    for (size_ = 0; exists_ && size_ < lower_.rows(); ++size_) {
      const auto own = lower_.row(size_).first(size_);
      solve_lower(own);
      double& pivot = lower_(size_, size_);
      pivot = std::sqrt(pivot - dot(own, own));
      exists_ = pivot > 0 && std::isfinite(pivot);
    }
    return;
  }
  lower_ = uninterrupted(context, size_ * size_ * size_ / 3, std::move(matrix), [](Matrix& input) {
    const Lapack lapack;
    const int size = lapack_size(input.rows());
    int info = 0;
    lapack->dpotrf("U", &size, input.data(), &size, &info);
    return info == 0 ? std::move(input) : Matrix();
  });
  exists_ = lower_.rows() > 0 && std::isfinite(trace(lower_));
}

void Cholesky::solve_lower(std::span<double> values) const {
  for (Index i = 0; i < size_; ++i)
    values[i] = (values[i] - dot(row(i).first(i), values)) / lower_(i, i);
}

void Cholesky::solve(std::span<double> values) const {
  solve_lower(values);
  for (Index i = size_ - 1; i >= 0; --i) {
    values[i] /= lower_(i, i);
    add_scaled(values, row(i).first(i), -values[i]);
  }
}

// Inverse iteration on the matrix scaled to a unit diagonal, since scaling costs no accuracy.
double Cholesky::amplification() const {
  std::vector<double> lengths(size_);
  std::vector<double> probe(size_);
  for (Index i = 0; i < size_; ++i) {
    lengths[i] = std::sqrt(dot(row(i), row(i)));
    probe[i] = std::sin(static_cast<double>((i + 1) * (i + 1)));
  }
  for (int round = 0; round < 3; ++round) {
    const double norm = std::sqrt(dot(probe, probe));
    for (Index i = 0; i < size_; ++i) probe[i] *= lengths[i] / norm;
    solve(probe);
    for (Index i = 0; i < size_; ++i) probe[i] *= lengths[i];
  }
  return std::sqrt(dot(probe, probe));
}

bool Cholesky::append(Doubles row) {
  if (size_ == lower_.rows()) {
    Matrix larger(2 * size_ + 8, 2 * size_ + 8);
    for (Index i = 0; i < size_; ++i) larger.set_row(i, this->row(i));
    lower_ = std::move(larger);
  }
  lower_.set_row(size_, row);
  const auto added = lower_.row(size_).first(size_);
  solve_lower(added);
  const double pivot = row.back() - dot(added, added);
  if (!(pivot > 1e-14 * row.back())) return false;
  lower_(size_, size_) = std::sqrt(pivot);
  ++size_;
  return true;
}

// The later rows move up, and Givens rotations clear what then lies above the diagonal.
void Cholesky::remove(Index place) {
  for (Index i = place + 1; i < size_; ++i) lower_.set_row(i - 1, row(i));
  --size_;
  for (Index j = place; j < size_; ++j) {
    const double length = std::hypot(lower_(j, j), lower_(j, j + 1));
    const double cosine = lower_(j, j) / length;
    const double sine = lower_(j, j + 1) / length;
    for (Index i = j; i < size_; ++i) {
      const double first = lower_(i, j);
      lower_(i, j) = cosine * first + sine * lower_(i, j + 1);
      lower_(i, j + 1) = cosine * lower_(i, j + 1) - sine * first;
    }
  }
}

Matrix inverse_cholesky(const Context& context, Matrix matrix) {
  auto [inverse, info] = invert_factor<true>(context, std::move(matrix));
  check_lapack(info, "dpotrf");
  return std::move(inverse);
}

Matrix precision_factor(const Context& context, Matrix covariance) {
  auto [factor, info] = invert_factor<false>(context, std::move(covariance));
  return info == 0 ? std::move(factor) : Matrix();
}

}  // namespace hasten
