#include "backends/gpu/linear/logistic.hpp"
#include "backends/gpu/linear/naive_bayes.hpp"
#include "backends/gpu/linear/real_tensor.hpp"
#include "core/linalg.hpp"
#include "kernels/linear/log_loss.hpp"

namespace hasten::gpu {
namespace {

template <class Real>
struct PredictRow {
  Tensor scores;
  const double* offsets;
  bool is_binary;
  Prediction prediction;
  RealTensor<Real> out;

  HASTEN_DEVICE void operator()(Index row) const {
    const OffsetScores<Real> own(scores, offsets);
    const bool logarithms = prediction == Prediction::log_probabilities;
    if (prediction == Prediction::scores) {
      for (Index k = 0; k < own.count(); ++k) out.set(row, k, own(row, k));
    } else if (is_binary) {
      const Real second = second_class_probability(own(row, 0));
      for (Index k = 0; k < 2; ++k) {
        const Real probability = k == 0 ? 1 - second : second;
        out.set(row, k, logarithms ? log_of_probability(probability) : probability);
      }
    } else {
      const Real highest = own(row, own.best(row));
      Real total = 0.0;
      for (Index k = 0; k < own.count(); ++k) total += decay(own(row, k) - highest);
      if (logarithms) total = logarithm(total);
      for (Index k = 0; k < own.count(); ++k) {
        const Real score = own(row, k) - highest;
        out.set(row, k, logarithms ? score - total : decay(score) / total);
      }
    }
  }
};

template <class Real>
struct ClassifyRow {
  Tensor scores;
  const double* offsets;
  bool is_binary;
  std::int32_t* out;

  HASTEN_DEVICE void operator()(Index row) const {
    const OffsetScores<Real> own(scores, offsets);
    out[row] = static_cast<std::int32_t>(is_binary ? own(row, 0) > 0 : own.best(row));
  }
};

class GpuLinear final : public LinearKernels {
 public:
  explicit GpuLinear(Queue& queue) : queue_(queue) {}

  std::unique_ptr<LogisticRows> logistic_rows(const Block& block,
                                              const LogisticSetup& setup) override {
    return gpu::logistic_rows(queue_, block, setup);
  }
  ClassSums class_sums(const Table& X, const Classes& classes, const Matrix& origins) override {
    return gpu::class_sums(queue_, X, classes, origins);
  }
  bool count_categories(const DenseView& X, const Classes& classes, std::span<const Index> starts,
                        Matrix& counts) override {
    return gpu::count_categories(queue_, X, classes, starts, counts);
  }
  bool add_categories(const DenseView& X, const DenseView& terms, std::span<const Index> starts,
                      const MutableDenseView& out) override {
    return gpu::add_categories(queue_, X, terms, starts, out);
  }
  bool weighted_squares(const DenseView& X, const Matrix& means, const Matrix& factors,
                        const MutableDenseView& out) override {
    return gpu::weighted_squares(queue_, X, means, factors, out);
  }
  bool binarize(const DenseView& X, double threshold, const MutableDenseView& out) override {
    return gpu::binarize(queue_, X, threshold, out);
  }

  void predict(const DenseView& scores, const ScoringModel& model, Prediction prediction,
               const MutableDenseView& out) override {
    const Array<double> offsets(queue_, or_zeros(model.offsets, scores.columns));
    with_real(queue_, [&]<class Real>() {
      for_each(queue_, scores.rows,
               PredictRow<Real>{scores, offsets.data(), model.is_binary, prediction, {out}});
    });
  }

  void classify(const DenseView& scores, const ScoringModel& model, std::int32_t* out) override {
    const Array<double> offsets(queue_, or_zeros(model.offsets, scores.columns));
    with_real(queue_, [&]<class Real>() {
      for_each(queue_, scores.rows,
               ClassifyRow<Real>{scores, offsets.data(), model.is_binary, out});
    });
  }

 private:
  Queue& queue_;
};

}  // namespace

std::shared_ptr<LinearKernels> linear_kernels(Queue& queue) {
  return std::make_unique<GpuLinear>(queue);
}

}  // namespace hasten::gpu
