#include "kernels/mixture.hpp"

#include <numbers>

#include "algorithms/mixture/gaussians.hpp"
#include "core/linalg.hpp"
#include "samples.hpp"

namespace hasten::testing {
namespace {

using algorithms::PreparedGaussians;

constexpr CovarianceType types[] = {CovarianceType::full, CovarianceType::tied,
                                    CovarianceType::diagonal, CovarianceType::spherical};

/// A model, and each row's shares and log density by plain loops.
struct MixtureCase {
  CovarianceType type;
  Matrix values;
  std::vector<double> weights;
  Matrix means;
  Matrix factors;
  Matrix shares;
  Matrix log_densities;

  MixtureCase(CovarianceType kind, Shape shape, Index count, bool is_upper)
      : type(kind),
        values(random_matrix(shape, 1, 3)),
        weights(count, 1 / static_cast<double>(count)),
        means(random_matrix({count, shape.columns}, 2, 3)),
        shares(shape.rows, count),
        log_densities(shape.rows, 1) {
    if (count > 2) weights[1] = 0;
    const Index size = shape.columns;
    const bool is_square = type == CovarianceType::full || type == CovarianceType::tied;
    factors = random_matrix({type == CovarianceType::full ? count * size
                             : is_square                  ? size
                                                          : count,
                             type == CovarianceType::spherical ? 1 : size},
                            3);
    for (Index i = 0; i < factors.rows(); ++i) {
      for (Index j = 0; j < factors.columns(); ++j) {
        double& entry = factors(i, j) /= 16;
        if (!is_square || i % size == j) entry = 0.5 + std::abs(entry);
        if (is_square && is_upper && i % size > j) entry = 0;
      }
    }
    for (Index i = 0; i < shape.rows; ++i) {
      for (Index k = 0; k < count; ++k) shares(i, k) = weights[k] * density(i, k);
      log_densities(i, 0) = std::log(sum(shares.row(i)));
      scale(shares.row(i), 1 / sum(shares.row(i)));
    }
  }

  [[nodiscard]] double factor(Index k, Index i, Index j) const {
    if (type == CovarianceType::full) return factors(k * values.columns() + i, j);
    if (type == CovarianceType::tied) return factors(i, j);
    return i == j ? factors(k, type == CovarianceType::diagonal ? j : 0) : 0;
  }

  [[nodiscard]] double density(Index row, Index k) const {
    double result = 1;
    for (Index j = 0; j < values.columns(); ++j) {
      double mapped = 0;
      for (Index i = 0; i < values.columns(); ++i)
        mapped += (values(row, i) - means(k, i)) * factor(k, i, j);
      result *= factor(k, j, j) * std::exp(-mapped * mapped / 2) / std::sqrt(2 * std::numbers::pi);
    }
    return result;
  }

  [[nodiscard]] MixtureView model() const { return {type, weights, means.view(), factors.view()}; }

  [[nodiscard]] SumsPlan plan() const {
    return {type, random_matrix({means.rows(), means.columns()}, 4, 3),
            std::vector<double>(means.rows(), 1e-17)};
  }

  void check_sums(MixtureSums found, const Matrix& given, double error) const {
    const Matrix origins = plan().origins;
    const Index size = values.columns();
    MixtureSums expected(type, means.rows(), size);
    for (Index k = 0; k < means.rows(); ++k) {
      for (Index row = 0; row < values.rows(); ++row) {
        const auto gap = [&](Index j) { return values(row, j) - origins(k, j); };
        expected.shares[k] += given(row, k);
        for (Index i = 0; i < size; ++i) {
          const double weighted = given(row, k) * gap(i);
          expected.gaps(k, i) += weighted;
          for (Index j = 0; j <= i && type == CovarianceType::full; ++j)
            expected.squares(k * size + i, j) += weighted * gap(j);
          if (type == CovarianceType::diagonal || type == CovarianceType::spherical)
            expected.squares(k, i) += weighted * gap(i);
        }
      }
    }
    for (Index i = 0; i < found.squares.rows() && type == CovarianceType::full; ++i)
      std::ranges::fill(found.squares.row(i).subspan(i % size + 1), 0);
    check_close(Matrix(as_row(found.shares)), Matrix(as_row(expected.shares)), error);
    check_close(found.gaps, expected.gaps, error);
    check_close(found.squares, expected.squares, error);
  }
};

void for_each_case(Backend& backend,
                   const std::function<void(const MixtureCase&, const DenseView&)>& test) {
  for (const CovarianceType type : types) {
    for (const auto& [shape, count] : {std::pair{Shape{1, 1}, 1},
                                       {Shape{613, 3}, 5},
                                       {Shape{3, 35}, 2},
                                       {Shape{15, 34}, 2},
                                       {Shape{70, 37}, 4}}) {
      const MixtureCase problem(type, shape, count, shape.rows != 15);
      for_each_form(backend, problem.values, false,
                    [&](const Table& X) { test(problem, X.dense()); });
    }
  }
}

KERNEL_TEST(mixtures_predict) {
  const double error = 10 * wide_error(backend);
  for_each_case(backend, [&](const MixtureCase& problem, const DenseView& X) {
    const PreparedGaussians gaussians(problem.model());
    const Workspace densities(backend, X.rows, 1);
    const Workspace shares(backend, X.rows, problem.means.rows());
    const auto memory = backend.memory->allocate(4 * X.rows);
    for (const MixtureOutput& out :
         {MixtureOutput{.log_densities = densities.view()}, MixtureOutput{.shares = shares.view()},
          MixtureOutput{.labels = static_cast<std::int32_t*>(memory.get())}})
      CHECK(backend.mixtures->predict(X, gaussians.get(), out));
    check_close(densities.read(), problem.log_densities, error);
    check_close(shares.read(), problem.shares, error);
    std::vector<std::int32_t> labels(X.rows);
    backend.memory->download(memory.get(), labels.data(), 4 * X.rows);
    for (Index i = 0; i < X.rows; ++i)
      CHECK(problem.shares(i, labels[i]) == std::ranges::max(problem.shares.row(i)));
  });
}

KERNEL_TEST(mixtures_sum_by_their_own_shares_and_by_given_ones) {
  const double error = 10 * wide_error(backend);
  for_each_case(backend, [&](const MixtureCase& problem, const DenseView& X) {
    MixtureKernels& kernels = *backend.mixtures;
    const SumsPlan plan = problem.plan();
    const MixtureSums fused = kernels.sums(X, PreparedGaussians(problem.model()).get(), plan);
    const double total = sum(problem.log_densities.values());
    CHECK_NEAR(fused.log_density, total, error * std::abs(total));
    problem.check_sums(fused, problem.shares, error);
    problem.check_sums(kernels.sums(X, GivenShares{{}, problem.shares.view()}, plan),
                       problem.shares, error);
    std::vector<std::int32_t> labels(X.rows);
    Matrix ones(X.rows, problem.means.rows());
    for (Index i = 0; i < X.rows; ++i) {
      labels[i] = static_cast<std::int32_t>(i * 7 / 3 % ones.columns());
      ones(i, labels[i]) = 1;
    }
    problem.check_sums(kernels.sums(X, GivenShares{labels}, plan), ones, error);
  });
}

KERNEL_TEST(bad_rows_have_no_density) {
  for (const CovarianceType type : types) {
    for (const double value : {double{NAN}, double{INFINITY}}) {
      MixtureCase problem(type, {30, 5}, 3, true);
      problem.values(29, 4) = value;
      const PreparedGaussians gaussians(problem.model());
      const Workspace X(backend, problem.values, DType::float32);
      const Workspace labels(backend, 30, 1, DType::float32);
      CHECK(!backend.mixtures->predict(X.view(), gaussians.get(),
                                       {.labels = static_cast<std::int32_t*>(labels.view().data)}));
      CHECK(!std::isfinite(
          backend.mixtures->sums(X.view(), gaussians.get(), problem.plan()).log_density));
    }
  }
}

}  // namespace
}  // namespace hasten::testing
