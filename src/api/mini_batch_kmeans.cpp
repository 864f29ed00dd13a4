#include "algorithms/kmeans/mini_batches.hpp"
#include "api/checks.hpp"
#include "api/session.hpp"

namespace hasten {
namespace {

void require_chances(Doubles values, Index rows) {
  require_weights(values, rows);
  require_positive_weights({DenseView{}, values});
  require(values.empty() || sum(values) > 0, "the weights must not all be zero");
}

template <class Driver>
MiniBatchResult run(const Driver& driver, const Context& context, const Table& X, Doubles weights,
                    const MiniBatchParameters& parameters, RandomState& random,
                    MiniBatchModel& model, const LabelsView& labels) {
  const Index clusters = std::ssize(model.counts);
  require(context.communicator->size() == 1, "mini-batches are drawn on one rank");
  require(X.rows() > 0, "X has no rows");
  require(clusters > 0 && clusters <= Index{1} << 30, "there must be 1 to 2^30 clusters");
  require(std::ssize(model.centers) / clusters >= X.columns(), "the centres have too little room");
  if (parameters.init == KMeansInit::given)
    require_parameter(parameters.initial_centers, clusters, X.columns(),
                      "the matrix of initial centres");
  require(parameters.init == KMeansInit::given || parameters.seedings > 0,
          "without a seeding, the centres must be given");
  require(all_finite(model.counts) && std::ranges::min(model.counts) >= 0,
          "the counts must be finite, and not negative");
  require(parameters.batch_rows > 0 && parameters.max_steps > 0 && parameters.seedings >= 0,
          "there must be at least one step, of at least one row");
  require(parameters.seedings == 0 || std::min(parameters.seeding_rows, X.rows()) >= clusters,
          "there are fewer rows than clusters");
  require(parameters.tolerance >= 0 && parameters.reassignment_ratio >= 0,
          "the tolerance and the reassignment ratio must not be negative");
  require(labels.size == 0 || labels.size == X.rows(), "the labels need one place per row");
  require_chances(weights, X.rows());
  require_chances(parameters.chances, X.rows());
  Session session(context);
  const Block block{session.input(X), weights};
  const MiniBatchResult result = driver(session.backend(), block, parameters, random, model,
                                        labels.size > 0 ? session.output(labels) : nullptr);
  session.finish();
  return result;
}

}  // namespace

MiniBatchResult fit_mini_batches(const Context& context, const Table& X, Doubles weights,
                                 const MiniBatchParameters& parameters, RandomState& random,
                                 MiniBatchModel& model, const LabelsView& labels) {
  require(!X.is_sparse() ||
              std::ssize(model.centers) / (std::ssize(model.counts) + 3) >= X.columns() + 63,
          "the centres have too little room for a fit to sparse rows");
  return run(algorithms::fit_mini_batches, context, X, weights, parameters, random, model, labels);
}

MiniBatchResult update_mini_batches(const Context& context, const Table& X, Doubles weights,
                                    const MiniBatchParameters& parameters, RandomState& random,
                                    MiniBatchModel& model, const LabelsView& labels) {
  require(parameters.seedings <= 1, "one step takes at most one seeding");
  return run(algorithms::update_mini_batches, context, X, weights, parameters, random, model,
             labels);
}

}  // namespace hasten
