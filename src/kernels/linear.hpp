// The kernels of logistic regression and naive Bayes. A sparse table is in host memory.
#pragma once

#include <memory>

#include "hasten/blocks.hpp"
#include "hasten/linear.hpp"
#include "hasten/naive_bayes.hpp"
#include "hasten/scores.hpp"
#include "kernels/statistics.hpp"

namespace hasten {

/// Matrices of parameters have a row for each score: its coefficients, and then its intercept.
struct LossSums {
  double loss = 0;
  Matrix gradient;
};

struct LogisticSetup {
  Index scores = 1;
  /// With float32, for float32 rows, only short runs of products are summed in it.
  DType arithmetic = DType::float64;
  bool keeps_curvature = false;
};

/// The weighted log loss of some rows.
class LogisticRows : public Interface {
 public:
  virtual LossSums evaluate(const Matrix& parameters) = 0;

  // These need `keeps_curvature`, and hold at the parameters that were last evaluated.
  virtual Matrix hessian_product(const Matrix& direction) = 0;
  /// For each row, the mean over the scores of its loss's second derivative.
  virtual std::vector<double> curvatures() = 0;
  /// Of the columns, with those for weights.
  virtual std::vector<Moments> curved_moments() = 0;
};

/// In host memory.
struct Classes {
  std::span<const std::int32_t> labels;  ///< For each row, from zero.
  Index count = 0;
  Doubles weights{};
};

/// Weighted sums of x - origin, and if there are origins of its square, with a row for each class.
struct ClassSums {
  Matrix sums;
  Matrix squares;
  bool has_negative = false;  ///< Only known without origins.
};

class LinearKernels : public Interface {
 public:
  virtual std::unique_ptr<LogisticRows> logistic_rows(const Block& block,
                                                      const LogisticSetup& setup) = 0;

  /// `origins` has a row for each class, or none, as it must for a sparse table.
  virtual ClassSums class_sums(const Table& X, const Classes& classes, const Matrix& origins) = 0;
  /// `starts` has each feature's first column of `counts`, and then their end. This and the next
  /// return whether every category was within its feature's range.
  virtual bool count_categories(const DenseView& X, const Classes& classes,
                                std::span<const Index> starts, Matrix& counts) = 0;
  /// Here and below, `out` is contiguous.
  virtual bool add_categories(const DenseView& X, const DenseView& terms,
                              std::span<const Index> starts, const MutableDenseView& out) = 0;
  /// Σ factor × (x - mean)², for each row of the parameters. Returns whether all are finite.
  virtual bool weighted_squares(const DenseView& X, const Matrix& means, const Matrix& factors,
                                const MutableDenseView& out) = 0;
  /// Ones and zeros, in float32. Returns whether X is finite.
  virtual bool binarize(const DenseView& X, double threshold, const MutableDenseView& out) = 0;

  /// From scores that lack the model's offsets.
  virtual void predict(const DenseView& scores, const ScoringModel& model, Prediction prediction,
                       const MutableDenseView& out) = 0;
  virtual void classify(const DenseView& scores, const ScoringModel& model, std::int32_t* out) = 0;
};

}  // namespace hasten
