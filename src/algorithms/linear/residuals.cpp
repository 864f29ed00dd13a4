#include "algorithms/linear/residuals.hpp"

#include "algorithms/statistics/moments.hpp"
#include "core/linalg.hpp"
#include "core/sparse.hpp"

namespace hasten::algorithms {
namespace {

class GramResiduals final : public Residuals {
 public:
  GramResiduals(Backend& backend, const Matrix& gram, Doubles correlations, double target_squares)
      : kernels_(*backend.factors),
        gram_(gram),
        at_zero_(correlations),
        now_(correlations.begin(), correlations.end()),
        target_squares_(target_squares) {}

  [[nodiscard]] double column_squares(Index j) const override { return gram_(j, j); }
  [[nodiscard]] double correlation(Index j) const override { return now_[j]; }
  void move(Index j, double step) override { kernels_.add_scaled(now_, gram_.row(j), -step); }
  [[nodiscard]] ResidualNorms norms(Doubles w) const override {
    const double with_target = target_squares_ - dot(w, at_zero_);
    return {std::max(with_target - dot(w, now_), 0.0), with_target};
  }
  [[nodiscard]] Index cost(Index /*j*/) const override { return 1; }

 private:
  FactorKernels& kernels_;
  const Matrix& gram_;
  Doubles at_zero_;
  std::vector<double> now_;
  double target_squares_;
};

class DenseResiduals final : public Residuals {
 public:
  DenseResiduals(Backend& backend, const Matrix& columns, Doubles target)
      : kernels_(*backend.factors),
        columns_(columns),
        target_(target),
        residual_(target.begin(), target.end()),
        squares_(columns.rows()) {
    for (Index j = 0; j < columns.rows(); ++j)
      squares_[j] = kernels_.dot(columns.row(j), columns.row(j));
  }

  [[nodiscard]] double column_squares(Index j) const override { return squares_[j]; }
  [[nodiscard]] double correlation(Index j) const override {
    return kernels_.dot(columns_.row(j), residual_);
  }
  void move(Index j, double step) override {
    kernels_.add_scaled(residual_, columns_.row(j), -step);
  }
  [[nodiscard]] ResidualNorms norms(Doubles /*w*/) const override {
    return {dot(residual_, residual_), dot(residual_, target_)};
  }
  [[nodiscard]] Index cost(Index /*j*/) const override { return columns_.columns() / 4 + 4; }

 private:
  FactorKernels& kernels_;
  const Matrix& columns_;
  Doubles target_;
  std::vector<double> residual_;
  std::vector<double> squares_;
};

/// Centring would touch every row, so the residual is kept as that of X itself, less a common
/// offset. Its weighted sum is then zero, which spares the correlations the means.
template <class T>
class SparseResiduals final : public Residuals {
 public:
  SparseResiduals(const SparseColumns& columns, Doubles target)
      : columns_(columns),
        X_(columns.transposed),
        values_(static_cast<const T*>(X_.values)),
        target_(target),
        weighted_(target.begin(), target.end()),
        total_weight_(columns.weights.empty() ? static_cast<double>(target.size())
                                              : sum(columns.weights)) {
    for (Index i = 0; i < std::ssize(columns.weights); ++i) weighted_[i] *= columns.weights[i];
  }

  [[nodiscard]] double column_squares(Index j) const override { return columns_.squares[j]; }

  [[nodiscard]] double correlation(Index j) const override {
    const double shift = shift_of(j);
    double sums[4] = {offset_ * total_weight_ * (columns_.means[j] - shift)};
    Index e = X_.offsets[j];
    const Index end = X_.offsets[j + 1];
    for (; e + 4 <= end; e += 4) {
      for (int k = 0; k < 4; ++k)
        sums[k] += (values_[e + k] - shift) * weighted_[X_.indices[e + k]];
    }
    for (; e < end; ++e) sums[0] += (values_[e] - shift) * weighted_[X_.indices[e]];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  void move(Index j, double step) override {
    const Doubles weights = columns_.weights;
    const double shift = shift_of(j);
    double* weighted = weighted_.data();
    for (Index e = X_.offsets[j], end = X_.offsets[j + 1]; e < end; ++e)
      weighted[X_.indices[e]] -= step * (values_[e] - shift) * value_or(weights, X_.indices[e], 1);
    offset_ += step * (columns_.means[j] - shift);
  }

  [[nodiscard]] ResidualNorms norms(Doubles /*w*/) const override {
    ResidualNorms result;
    for (Index i = 0; i < std::ssize(target_); ++i) {
      const double weight = value_or(columns_.weights, i, 1);
      const double weighted = weighted_[i] + weight * offset_;
      result.squares += weight > 0 ? weighted * weighted / weight : 0;
      result.with_target += weighted * target_[i];
    }
    return result;
  }

  [[nodiscard]] Index cost(Index j) const override { return X_.offsets[j + 1] - X_.offsets[j] + 8; }

 private:
  /// A column without zeros is centred as it is read. Only such a one can be so far from zero that
  /// the offset would swamp the residual.
  [[nodiscard]] double shift_of(Index j) const {
    return X_.offsets[j + 1] - X_.offsets[j] == X_.columns ? columns_.means[j] : 0;
  }

  const SparseColumns& columns_;
  CsrView X_;
  const T* values_;
  Doubles target_;
  std::vector<double> weighted_;
  double total_weight_;
  double offset_ = 0;
};

}  // namespace

std::unique_ptr<Residuals> gram_residuals(Backend& backend, const Matrix& gram,
                                          Doubles correlations, double target_squares) {
  return std::make_unique<GramResiduals>(backend, gram, correlations, target_squares);
}

std::unique_ptr<Residuals> dense_residuals(Backend& backend, const Matrix& columns,
                                           Doubles target) {
  return std::make_unique<DenseResiduals>(backend, columns, target);
}

SparseProblem sparse_problem(Backend& backend, const Block& block, bool fits_intercept) {
  SparseProblem problem{{block.X.sparse(), block.weights, {}, {}},
                        Matrix(block.targets.transposed())};
  SparseColumns& columns = problem.columns;
  for (const Moments& column :
       require_finite(backend.statistics->row_moments(columns.transposed, block.weights))) {
    columns.means.push_back(fits_intercept ? column.mean() : 0);
    columns.squares.push_back(column.squares_about(columns.means.back()));
  }
  const auto moments = require_finite(backend.statistics->moments(block.targets, block.weights));
  for (Index k = 0; k < problem.targets.rows(); ++k) {
    const double mean = problem.target_means.emplace_back(fits_intercept ? moments[k].mean() : 0);
    problem.target_squares.push_back(moments[k].squares_about(mean));
    for (double& value : problem.targets.row(k)) value -= mean;
  }
  problem.weight = moments[0].weight;
  return problem;
}

std::unique_ptr<Residuals> sparse_residuals(const SparseColumns& columns, Doubles target) {
  return with_type(columns.transposed.dtype, [&]<class T>(T) -> std::unique_ptr<Residuals> {
    return std::make_unique<SparseResiduals<T>>(columns, target);
  });
}

}  // namespace hasten::algorithms
