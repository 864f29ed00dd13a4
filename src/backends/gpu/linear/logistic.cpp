#include "backends/gpu/linear/logistic.hpp"

#include <optional>

#include "backends/gpu/linear/binary_pass.hpp"
#include "backends/gpu/linear/real_tensor.hpp"
#include "backends/gpu/sparse_rows.hpp"
#include "core/linalg.hpp"
#include "core/sparse.hpp"
#include "kernels/linear/log_loss.hpp"

namespace hasten::gpu {
namespace {

/// Replaces a row's scores with the derivatives of its loss; or, if there are no `losses`, with
/// their product with its Hessian.
template <class Real>
struct Respond {
  Tensor scores;
  const double* intercepts;
  LossRows rows;
  Real* losses;

  HASTEN_DEVICE void operator()(Index row) const {
    const OffsetScores<Real> own(scores, intercepts);
    const Real weight =
        rows.weights != nullptr ? reinterpret_cast<const Real*>(rows.weights)[row] : Real(1.0);
    Real* kept =
        rows.kept != nullptr ? reinterpret_cast<Real*>(rows.kept) + row * own.count() : nullptr;
    if (losses == nullptr) return apply_hessian(own, row, weight, kept);
    const auto label = static_cast<Index>(RealTensor<Real>{rows.labels}(row, 0));
    losses[row] = weight * (own.count() == 1 ? binary(own, row, label, weight, kept)
                                             : softmax(own, row, label, weight, kept));
  }

  static HASTEN_DEVICE Real binary(const OffsetScores<Real>& own, Index row, Index label,
                                   Real weight, Real* kept) {
    const BinaryLoss<Real> found(own(row, 0), label == 1);
    own.scores.set(row, 0, weight * found.slope);
    if (kept != nullptr) *kept = weight * found.curvature;
    return found.loss;
  }

  static HASTEN_DEVICE Real softmax(const OffsetScores<Real>& own, Index row, Index label,
                                    Real weight, Real* kept) {
    const Real highest = own(row, own.best(row));
    const auto power = [&](Index k) {
      return decay(own(row, k) - highest, Real(least_log_probability));
    };
    Real total = 0.0;
    for (Index k = 0; k < own.count(); ++k) total += power(k);
    const Real loss = logarithm(total) - (own(row, label) - highest);
    const Real share = 1 / total;
    for (Index k = 0; k < own.count(); ++k) {
      const Real probability = power(k) * share;
      if (kept != nullptr) kept[k] = probability;
      own.scores.set(row, k, weight * (probability - (k == label ? 1 : 0)));
    }
    return loss;
  }

  static HASTEN_DEVICE void apply_hessian(const OffsetScores<Real>& own, Index row, Real weight,
                                          const Real* kept) {
    if (own.count() == 1) return own.scores.set(row, 0, *kept * own(row, 0));
    Real mean = 0.0;
    for (Index k = 0; k < own.count(); ++k) mean += kept[k] * own(row, k);
    for (Index k = 0; k < own.count(); ++k)
      own.scores.set(row, k, weight * kept[k] * (own(row, k) - mean));
  }
};

template <class Real>
struct RealTerm {
  using Value = Sum<Real>;
  RealTensor<Real> values;

  HASTEN_DEVICE Value operator()(Index row, Index column) const { return {values(row, column)}; }
};

template <class Real>
std::vector<double> column_totals(Queue& queue, const Tensor& X) {
  std::vector<double> totals;
  for (const Sum<Real>& total : reduce_columns(queue, RealTerm<Real>{{X}}, X.rows, X.columns))
    totals.push_back(bits_as<double>(total));
  return totals;
}

class GpuLogisticRows final : public LogisticRows {
 public:
  GpuLogisticRows(Queue& queue, const Block& block, const LogisticSetup& setup)
      : queue_(queue),
        block_(block),
        X_(block_.X),
        scores_(setup.scores),
        arithmetic_(X_.is_sparse() || X_.dtype() == DType::float64 ? DType::float64
                                                                   : setup.arithmetic),
        products_(product_kernels(queue)),
        weights_(upload_as<double>(queue, block.weights)),
        kept_(queue, setup.keeps_curvature ? X_.rows() * scores_ : 0) {
    if (!X_.is_sparse()) return;
    by_rows_.emplace(queue, X_.sparse());
    by_columns_.emplace(queue, Transposed(queue.context(), X_.sparse()).view());
  }

  LossSums evaluate(const Matrix& parameters) override {
    if (scores_ == 1 && suits_binary_pass(queue_, X_))
      return binary_pass(queue_, X_.dense(), loss_rows(), arithmetic_, parameters);
    return two_passes(parameters, true);
  }

  Matrix hessian_product(const Matrix& direction) override {
    return two_passes(direction, false).gradient;
  }

  std::vector<double> curvatures() override {
    std::vector<double> kept = kept_.read();
    if (scores_ == 1) return kept;
    std::vector<double> means(X_.rows());
    for (Index i = 0; i < X_.rows(); ++i) {
      for (const double p : std::span(kept).subspan(i * scores_, scores_)) means[i] += p * (1 - p);
      means[i] *= value_or(block_.weights, i, 1) / static_cast<double>(scores_);
    }
    return means;
  }

  std::vector<Moments> curved_moments() override {
    return by_columns_ ? by_columns_->row_moments(curvatures())
                       : statistics_kernels(queue_)->moments(X_, curvatures());
  }

 private:
  [[nodiscard]] LossRows loss_rows() const {
    return {block_.targets, weights_.data(), kept_.data()};
  }

  void multiply(const DenseView& coefficients, const MutableDenseView& scores) {
    if (by_rows_)
      by_rows_->times(Workspace(queue_, coefficients).view(), scores);
    else
      products_->project(X_, LinearMap{{}, coefficients}, scores);
  }

  /// A row for each score.
  Matrix transposed_product(const DenseView& responses) {
    if (!by_columns_) return products_->cross(responses, X_, {});
    const Workspace product(queue_, X_.columns(), scores_);
    by_columns_->times(responses, product.view());
    return transposed(product.read());
  }

  LossSums two_passes(const Matrix& parameters, bool differentiates) {
    const Index columns = X_.columns();
    LossSums result{0, Matrix(scores_, columns + 1)};
    if (X_.rows() == 0) return result;
    const Workspace scores(queue_, X_.rows(), scores_, arithmetic_);
    const Workspace losses(queue_, differentiates ? X_.rows() : 0, 1);
    const Workspace intercepts(queue_, parameters.view().slice_columns(columns, 1));
    multiply(parameters.view().slice_columns(0, columns).transposed(), scores.view());
    const std::vector<double> totals = with_real(queue_, [&]<class Real>() {
      for_each(queue_, X_.rows(),
               Respond<Real>{scores.view(), static_cast<const double*>(intercepts.view().data),
                             loss_rows(),
                             differentiates ? static_cast<Real*>(losses.view().data) : nullptr});
      if (differentiates) result.loss = column_totals<Real>(queue_, losses.view())[0];
      return column_totals<Real>(queue_, scores.view());
    });
    copy_on_host(transposed_product(scores.view()).view(),
                 result.gradient.mutable_view().slice_columns(0, columns));
    for (Index k = 0; k < scores_; ++k) result.gradient(k, columns) = totals[k];
    return result;
  }

  Queue& queue_;
  Block block_;
  const Table& X_;
  Index scores_;
  DType arithmetic_;
  std::unique_ptr<ProductKernels> products_;
  Array<double> weights_;
  Array<double> kept_;
  std::optional<SparseRows> by_rows_;
  std::optional<SparseRows> by_columns_;
};

}  // namespace

std::unique_ptr<LogisticRows> logistic_rows(Queue& queue, const Block& block,
                                            const LogisticSetup& setup) {
  return std::make_unique<GpuLogisticRows>(queue, block, setup);
}

}  // namespace hasten::gpu
