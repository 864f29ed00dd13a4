#include <numeric>

#include "core/linalg.hpp"
#include "samples.hpp"

namespace hasten::testing {
namespace {

/// Q x, for the Q of `form`.
std::vector<double> reflect(const Reduced& form, std::vector<double> x) {
  for (Index k = std::ssize(x) - 2; k >= 0; --k) {
    const auto tail = std::span(x).subspan(k + 2);
    const Doubles v = form.reflections.row(k).subspan(k + 2);
    const double along = form.factors[k] * (x[k + 1] + dot(v, tail));
    x[k + 1] -= along;
    add_scaled(tail, v, -along);
  }
  return x;
}

KERNEL_TEST(the_tridiagonal_form_is_similar_to_the_matrix) {
  for (const Index size : {1, 2, 9, 30, 333}) {
    Matrix matrix = random_matrix({size, size}, 1, 0, size == 30 ? 0.95 : 0);
    mirror_lower(matrix);
    const Reduced form = backend.factors->tridiagonalize(matrix);
    const Matrix probe = random_matrix({1, size}, 2);
    const Doubles x = probe.row(0);
    std::vector<double> image(size);
    for (Index i = 0; i < size; ++i) {
      image[i] = form.T.diagonal[i] * x[i] + (i > 0 ? form.T.below[i - 1] * x[i - 1] : 0) +
                 (i + 1 < size ? form.T.below[i] * x[i + 1] : 0);
    }
    const auto expected = reflect(form, image);
    const auto turned = reflect(form, {x.begin(), x.end()});
    CHECK_NEAR(dot(turned, turned), dot(x, x), 1e-11);
    for (Index i = 0; i < size; ++i) CHECK_NEAR(dot(matrix.row(i), turned), expected[i], 1e-11);
  }
}

KERNEL_TEST(long_vectors_are_shared_out_whole) {
  for (const Index size : {32768, 32769, 100'003}) {
    std::vector<double> counts(size);
    std::iota(counts.begin(), counts.end(), 1);
    std::vector<double> ones(size, 1);
    CHECK(backend.factors->dot(counts, ones) == sum(counts));
    backend.factors->add_scaled(ones, counts, 2);
    for (Index i = 0; i < size; ++i) CHECK(ones[i] == 1 + 2 * counts[i]);
  }
}

KERNEL_TEST(bisection_finds_known_eigenvalues) {
  constexpr int size = 77;
  Tridiagonal second_difference{std::vector<double>(size, 2), std::vector<double>(size, -1)};
  second_difference.below.back() = 0;
  const auto values = backend.factors->leading_values(second_difference, 61);
  for (int k = 0; k < 61; ++k)
    CHECK_NEAR(values[k], 2 + 2 * std::cos(M_PI * (k + 1) / (size + 1)), 1e-14);
  const auto repeated = backend.factors->leading_values({{1, 0, 1, -1}, {0, 0, 0, 0}}, 4);
  for (int k = 0; k < 4; ++k) CHECK_NEAR(repeated[k], std::min(1, 2 - k), 1e-15);
}

}  // namespace
}  // namespace hasten::testing
