#include "hasten/mixture.hpp"

#include "algorithms/mixture/gaussians.hpp"
#include "algorithms/mixture/mixture.hpp"
#include "api/checks.hpp"
#include "api/session.hpp"

namespace hasten {
namespace {

/// `is_whole` says that no part may be missing.
void require_model(const MixtureView& model, Index count, const Table& X, bool is_whole) {
  require(!X.is_sparse(), "a mixture needs dense input");
  require(count > 0 && count <= Index{1} << 30, "there must be 1 to 2^30 components");
  const Index columns = X.columns();
  if (is_whole || !model.weights.empty()) require_size(model.weights, count, "the weights");
  if (is_whole || model.means.rows > 0)
    require_parameter(model.means, count, columns, "the matrix of means");
  if (!is_whole && model.factors.rows == 0) return;
  const Index rows = model.type == CovarianceType::full   ? count * columns
                     : model.type == CovarianceType::tied ? columns
                                                          : count;
  require_parameter(model.factors, rows, model.type == CovarianceType::spherical ? 1 : columns,
                    "the matrix of factors");
}

/// place(session) says where the result goes.
template <class Place>
void predict(const Context& context, const MixtureView& model, const Table& X, const Place& place) {
  require_model(model, model.means.rows, X, true);
  const algorithms::PreparedGaussians gaussians(model);
  Session session(context);
  const Table input = session.input(X);
  if (X.rows() == 0) return;
  require_finite(
      session.backend().mixtures->predict(input.dense(), gaussians.get(), place(session)));
  session.finish();
}

}  // namespace

MixtureResult fit_mixture(const Context& context, const Table& X,
                          const MixtureParameters& parameters, RandomState& random) {
  require_model(parameters.start, parameters.components, X, false);
  require(context.communicator->size() == 1, "a mixture is fitted on one rank");
  require(X.rows() >= parameters.components, "there are fewer rows than components");
  require(parameters.runs > 0 && parameters.max_iterations >= 0,
          "there must be at least one run, and no negative number of iterations");
  require(parameters.tolerance >= 0 && parameters.regularization >= 0,
          "the tolerance and the regularization must not be negative");
  Session session(context);
  auto found =
      algorithms::fit_mixture(session.backend(), session.input(X).dense(), parameters, random);
  if (!found) throw SingularCovariance();
  return *std::move(found);
}

void mixture_log_densities(const Context& context, const MixtureView& model, const Table& X,
                           const MutableDenseView& out) {
  require_shape(out, X.rows(), 1, "the output");
  predict(context, model, X,
          [&](Session& session) { return MixtureOutput{.log_densities = session.output(out)}; });
}

void mixture_probabilities(const Context& context, const MixtureView& model, const Table& X,
                           const MutableDenseView& out) {
  require_shape(out, X.rows(), model.means.rows, "the output");
  predict(context, model, X,
          [&](Session& session) { return MixtureOutput{.shares = session.output(out)}; });
}

void mixture_labels(const Context& context, const MixtureView& model, const Table& X,
                    const LabelsView& out) {
  require(out.size == X.rows(), "the labels need one place per row");
  predict(context, model, X,
          [&](Session& session) { return MixtureOutput{.labels = session.output(out)}; });
}

}  // namespace hasten
