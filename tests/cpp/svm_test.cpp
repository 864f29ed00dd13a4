#include <numeric>

#include "algorithms/svm/solver.hpp"
#include "core/linalg.hpp"
#include "samples.hpp"

namespace hasten::testing {
namespace {

const KernelFunction kernels[] = {{KernelKind::linear},
                                  {KernelKind::polynomial, 0.1, 0.5, 3},
                                  {KernelKind::rbf, 0.05},
                                  {KernelKind::sigmoid, 0.002, -0.01},
                                  {KernelKind::precomputed}};

double plain_kernel(const KernelFunction& kernel, const Matrix& X, Index a, Index b) {
  if (kernel.kind == KernelKind::precomputed) return X(a, b);
  if (kernel.kind == KernelKind::rbf)
    return std::exp(-kernel.gamma * squared_distance(X.row(a), X.row(b)));
  const double product = dot(X.row(a), X.row(b));
  if (kernel.kind == KernelKind::linear) return product;
  const double inner = kernel.gamma * product + kernel.coef0;
  return kernel.kind == KernelKind::sigmoid ? std::tanh(inner) : std::pow(inner, kernel.degree);
}

Matrix sample_for(const KernelFunction& kernel, Index rows) {
  return random_matrix({rows, kernel.kind == KernelKind::precomputed ? rows : 19}, 1, 0, 0.3);
}

std::vector<double> origin_for(const KernelFunction& kernel, const Table& X) {
  return std::vector(kernel.kind == KernelKind::rbf && !X.is_sparse() ? X.columns() : 0, 0.25);
}

void check_matrix(KernelMatrix& matrix, const Matrix& expected) {
  const Index size = expected.rows();
  const double error = 2e-6 * largest_magnitude(expected.values());
  const std::vector<double> diagonal = matrix.diagonal();
  for (Index k = 0; k < size; ++k) CHECK_NEAR(diagonal[k], expected(k, k), error);

  std::vector<std::int32_t> members(21);
  for (std::int32_t k = 0; k < 21; ++k) members[k] = k * 11 % size;
  std::vector<float> block(members.size() * 32);
  matrix.block(members, block.data(), 32);
  std::vector<double> factors = random_weights(21, 2);
  std::vector<double> first;
  // The later turns find some rows in the cache, and must give the same bits.
  for (int turn = 0; turn < 3; ++turn) {
    std::vector<double> sums(round_up(size, 16));
    matrix.add_rows(members, factors, sums.data());
    sums.resize(size);
    if (turn == 0) first = sums;
    CHECK(sums == first);
  }
  for (Index k = 0; k < size; ++k) {
    double sum = 0;
    for (Index m = 0; m < 21; ++m) sum += factors[m] * expected(members[m], k);
    CHECK_NEAR(first[k], sum, 10 * error);
  }
  std::vector<double> row(round_up(size, 16));
  matrix.add_rows(Places(members).last(1), Doubles(factors).last(1), row.data());
  std::vector<float> again(block.size());
  matrix.block(members, again.data(), 32);
  for (Index j = 0; j < 21; ++j) {
    CHECK(row[members[j]] == block[20 * 32 + j]);
    for (Index i = 0; i < 21; ++i) {
      CHECK_NEAR(block[i * 32 + j], expected(members[i], members[j]), error);
      CHECK(again[i * 32 + j] == block[i * 32 + j]);
    }
  }
}

KERNEL_TEST(kernel_matrices_match_a_plain_loop) {
  std::vector<std::int32_t> rows(139);
  std::iota(rows.rbegin(), rows.rend(), 7);
  for (const KernelFunction& kernel : kernels) {
    const Matrix values = sample_for(kernel, 150);
    Matrix expected(139, 139);
    for (Index i = 0; i < 139; ++i) {
      for (Index j = 0; j < 139; ++j)
        expected(i, j) = plain_kernel(kernel, values, rows[i], rows[j]);
    }
    for_each_form(backend, values, kernel.kind != KernelKind::precomputed, [&](const Table& X) {
      const std::vector<double> origin = origin_for(kernel, X);
      const DType arithmetic = origin.empty() ? DType::float64 : X.dtype();
      for (const Index cache_bytes : {0, 5000})
        check_matrix(*backend.svm->matrix(X, {kernel, origin, arithmetic}, rows, cache_bytes),
                     expected);
    });
  }
}

KERNEL_TEST(decisions_match_a_plain_loop) {
  const std::vector<Index> sizes{3, 0, 20, 9};
  std::vector<Index> support(32);
  std::iota(support.begin(), support.end(), 0);
  const Matrix coefficients = random_matrix({3, 32}, 2);
  const std::vector<double> intercepts(6);
  const Index pair_of[4][3] = {{0, 1, 2}, {0, 3, 4}, {1, 3, 5}, {2, 4, 5}};
  for (const KernelFunction& kernel : kernels) {
    const Matrix values = sample_for(kernel, 110);
    Matrix expected(110, 6);
    for (Index i = 0; i < 110; ++i) {
      for (Index own = 0, vector = 0; own < 4; ++own) {
        for (const Index end = vector + sizes[own]; vector < end; ++vector) {
          for (Index row = 0; row < 3; ++row) {
            expected(i, pair_of[own][row]) +=
                coefficients(row, vector) * plain_kernel(kernel, values, i, vector);
          }
        }
      }
    }
    for_each_form(backend, values, kernel.kind != KernelKind::precomputed, [&](const Table& X) {
      const SvmModel model{kernel, X.slice_rows(0, 32), support,
                           sizes,  coefficients.view(), intercepts};
      for (const Index count : {2, 110}) {
        check_close(backend.svm->decisions(X.slice_rows(0, count), model, origin_for(kernel, X)),
                    Matrix(expected.view().slice_rows(0, count)), 10 * wide_error(backend));
      }
    });
  }
}

KERNEL_TEST(solved_duals_meet_the_conditions_of_an_optimum) {
  for (const auto& [size, has_two_groups] : {std::pair<Index, bool>{61, true}, {560, false}}) {
    const Matrix values = random_matrix({size, 2}, 3);
    const Workspace X(backend, values, DType::float32);
    std::vector<std::int32_t> rows(size);
    std::iota(rows.begin(), rows.end(), 0);
    algorithms::Dual dual;
    for (const std::int32_t row : rows) {
      const double sign = values(row, 0) + values(row, 1) * values(row, 1) > 0.5 ? 1 : -1;
      dual.add(row, has_two_groups ? sign : 0, sign, std::min(2 * sign, 0.0),
               std::max(2 * sign, 0.0));
    }
    dual.first_group = has_two_groups ? 25 : size;
    const algorithms::Dual start = dual;
    const SvmParameters parameters{.kernel = {KernelKind::rbf, 0.5}};
    const std::vector<double> origin(2);
    algorithms::DualSolver solver(backend, X.view(), {parameters.kernel, origin}, parameters, rows,
                                  1 << 16);
    CHECK(solver.solve(dual).converged);
    for (Index i = 0; i < size; ++i) {
      CHECK(dual.values[i] >= dual.lows[i] && dual.values[i] <= dual.highs[i]);
      dual.pulls[i] = start.pulls[i];
      for (Index k = 0; k < size; ++k)
        dual.pulls[i] -= dual.values[k] * plain_kernel(parameters.kernel, values, i, k);
    }
    for (const Range group : dual.groups()) {
      CHECK(algorithms::extremes_of(dual, group).gap() < parameters.tolerance * 1.01);
      CHECK_NEAR(sum(slice(dual.values, group.first, group.count)),
                 sum(slice(start.values, group.first, group.count)), 1e-10);
    }
  }
}

}  // namespace
}  // namespace hasten::testing
