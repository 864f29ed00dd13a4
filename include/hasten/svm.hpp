// Support vector machines, with libsvm's objectives, stopping rule and layout of the model.
// NaN and infinity, in the data or among the kernel's values, throw `NonFiniteInput`.
#pragma once

#include <optional>
#include <vector>

#include "hasten/context.hpp"
#include "hasten/matrix.hpp"

namespace hasten {

enum class KernelKind : std::uint8_t {
  linear,      ///< x·y
  polynomial,  ///< (gamma x·y + coef0)^degree
  rbf,         ///< exp(-gamma |x - y|²)
  sigmoid,     ///< tanh(gamma x·y + coef0)
  precomputed  ///< A row is its dense values against the training rows.
};

struct KernelFunction {
  KernelKind kind = KernelKind::rbf;
  double gamma = 1;
  double coef0 = 0;
  int degree = 3;
};

struct SvmParameters {
  KernelFunction kernel{};
  double cost = 1;  ///< C. A classifier with `nu` ignores it.
  std::optional<double> nu{};
  double epsilon = 0.1;  ///< For a regressor without `nu`.
  double tolerance = 1e-3;
  /// Steps on two coefficients each, for each pair of classes. A fit that they cut short has taken
  /// libsvm's.
  std::optional<Index> max_steps{};
  Index cache_bytes = Index{200} << 20;  ///< For all threads together.
  bool shrinking = true;
  /// Has a classifier fit sigmoids for probabilities, on the folds that libsvm draws from it.
  std::optional<std::uint32_t> probability_seed{};
};

/// A classifier has one decision for each pair of classes: (0, 1), (0, 2), ..., (1, 2), and so on.
/// A positive one favours the first. A regressor has one in all.
struct SvmFit {
  std::vector<Index> support;      ///< Rows of X, class after class.
  std::vector<Index> class_sizes;  ///< Within `support`; empty for a regressor.
  /// A column for each support vector, and a row for each class but its own.
  Matrix coefficients;
  std::vector<double> intercepts;
  std::vector<Index> steps;
  bool converged = true;
  /// The first class of a pair has the probability 1 / (1 + exp(slope × decision + offset)).
  std::vector<double> slopes;
  std::vector<double> offsets;
};

/// `class_weights` has a positive value for each class, and `labels` count from zero. Rows whose
/// weight is not positive are left out, but every class must keep one. X has fewer than 2^30 rows.
SvmFit fit_svc(const Context& context, const Table& X, std::span<const std::int32_t> labels,
               Doubles class_weights, Doubles weights, const SvmParameters& parameters);

SvmFit fit_svr(const Context& context, const Table& X, Doubles targets, Doubles weights,
               const SvmParameters& parameters);

/// Bounds the rows but for a share of about `nu`, which must be given (Schölkopf et al., 2001). The
/// fit is laid out as a regressor's, and its decision is positive within the bound.
SvmFit fit_one_class(const Context& context, const Table& X, Doubles weights,
                     const SvmParameters& parameters);

/// The parts of a fit, in host memory.
struct SvmModel {
  KernelFunction kernel;
  /// Sparse if and only if X is. With a precomputed kernel, `support` stands in for them.
  Table vectors;
  std::span<const Index> support;
  std::span<const Index> class_sizes;
  DenseView coefficients;
  Doubles intercepts;
  Doubles slopes{};
  Doubles offsets{};
};

enum class SvmOutput : std::uint8_t {
  decisions,
  winners,       ///< One column: the class with the most votes, the first among equals.
  standings,     ///< Each class's votes, moved by less than a third towards its summed decisions.
  probabilities  ///< By the second method of Wu, Lin and Weng (2004).
};

Matrix predict_svm(const Context& context, const Table& X, const SvmModel& model, SvmOutput output);

}  // namespace hasten
