#include "algorithms/svm/svm.hpp"

#include <numeric>

#include "api/checks.hpp"
#include "api/session.hpp"

namespace hasten {
namespace {

bool is_positive(double value) { return value > 0 && std::isfinite(value); }

void require_kernel(const KernelFunction& kernel, const Table& X) {
  require(kernel.gamma >= 0 && std::isfinite(kernel.gamma),
          "gamma must be finite and not negative");
  require(std::isfinite(kernel.coef0), "coef0 must be finite");
  require(kernel.degree >= 0, "the degree must not be negative");
  require(kernel.kind != KernelKind::precomputed || !X.is_sparse(),
          "a precomputed kernel must be dense");
}

void require_fit(const Table& X, Doubles weights, const SvmParameters& parameters) {
  require(X.rows() > 0 && X.rows() < Index{1} << 30, "X must have from one to 2^30 - 1 rows");
  require_kernel(parameters.kernel, X);
  require(parameters.kernel.kind != KernelKind::precomputed || X.rows() == X.columns(),
          "a precomputed kernel must be square");
  require_weights(weights, X.rows());
  require(parameters.cost > 0, "C must be positive");
  require(parameters.nu.value_or(1) > 0 && parameters.nu.value_or(1) <= 1,
          "nu must be above zero and at most one");
  require(parameters.epsilon >= 0 && std::isfinite(parameters.epsilon),
          "epsilon must be finite and not negative");
  require(is_positive(parameters.tolerance), "the tolerance must be positive");
  require(parameters.max_steps.value_or(0) >= 0, "the limit on the steps must not be negative");
  require(parameters.cache_bytes >= 0, "the size of the cache must not be negative");
}

void require_model(const SvmModel& model, const Table& X, SvmOutput output) {
  require_kernel(model.kernel, X);
  const Index classes = std::ssize(model.class_sizes);
  const Index vectors = model.coefficients.columns;
  require(classes != 1 && (classes > 0 || output == SvmOutput::decisions),
          "a classifier has at least two classes");
  const auto is_size = [&](Index size) { return size >= 0 && size <= vectors; };
  require(
      classes == 0 || (std::ranges::all_of(model.class_sizes, is_size) &&
                       std::reduce(model.class_sizes.begin(), model.class_sizes.end()) == vectors),
      "the sizes of the classes do not add up to the support vectors");
  require(vectors < Index{1} << 30 && X.columns() < Index{1} << 31, "the model is too large");
  require_parameter(model.coefficients, std::max<Index>(classes - 1, 1), vectors,
                    "the matrix of coefficients");
  const Index pairs = std::max<Index>(classes * (classes - 1) / 2, 1);
  require_size(model.intercepts, pairs, "the intercepts");
  if (output == SvmOutput::probabilities) {
    require_size(model.slopes, pairs, "the slopes");
    require_size(model.offsets, pairs, "the offsets");
  }
  if (model.kernel.kind == KernelKind::precomputed) {
    const auto is_column = [&](Index row) { return row >= 0 && row < X.columns(); };
    require(std::ssize(model.support) == vectors && std::ranges::all_of(model.support, is_column),
            "each support vector must be a column of the precomputed kernel");
    return;
  }
  require(model.vectors.is_sparse() == X.is_sparse(),
          "X and the support vectors must both be sparse or both be dense");
  require(model.vectors.rows() == vectors, "each support vector must have coefficients");
  require_columns(X, model.vectors.columns());
  require(X.is_sparse() || model.vectors.dense().device.is_host(),
          "the support vectors must be in host memory");
}

}  // namespace

SvmFit fit_svc(const Context& context, const Table& X, std::span<const std::int32_t> labels,
               Doubles class_weights, Doubles weights, const SvmParameters& parameters) {
  require_fit(X, weights, parameters);
  const Index classes = std::ssize(class_weights);
  require(classes >= 2 && classes <= 1 << 14, "there must be from two to 2^14 classes");
  require(std::ranges::all_of(class_weights, is_positive), "the class weights must be positive");
  require(std::ssize(labels) == X.rows(), "there must be a label for each row");
  const auto [low, high] = std::ranges::minmax(labels);
  require(low >= 0 && high < classes, "a class number is out of range");
  Session session(context);
  return algorithms::fit_svc(session.backend(), open_backend, session.input(X), labels,
                             class_weights, weights, parameters);
}

SvmFit fit_svr(const Context& context, const Table& X, Doubles targets, Doubles weights,
               const SvmParameters& parameters) {
  require_fit(X, weights, parameters);
  require(!parameters.nu || std::isfinite(parameters.cost), "with nu, C must be finite");
  require_size(targets, X.rows(), "y");
  require_finite(all_finite(targets));
  Session session(context);
  return algorithms::fit_svr(session.backend(), session.input(X), targets, weights, parameters);
}

SvmFit fit_one_class(const Context& context, const Table& X, Doubles weights,
                     const SvmParameters& parameters) {
  require_fit(X, weights, parameters);
  require(parameters.nu.has_value(), "a machine for one class needs nu");
  Session session(context);
  return algorithms::fit_one_class(session.backend(), session.input(X), weights, parameters);
}

Matrix predict_svm(const Context& context, const Table& X, const SvmModel& model,
                   SvmOutput output) {
  require_model(model, X, output);
  Session session(context);
  const Table local = session.input(X);
  const bool is_given = model.kernel.kind == KernelKind::precomputed;
  return algorithms::predict_svm(session.backend(), local, model,
                                 is_given ? local : session.input(model.vectors), output);
}

}  // namespace hasten
