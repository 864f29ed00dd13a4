#include "hasten/kmeans.hpp"

#include "algorithms/kmeans/kmeans.hpp"
#include "api/checks.hpp"
#include "api/session.hpp"
#include "kernels/kmeans.hpp"

namespace hasten {
namespace {

constexpr Index most_clusters = Index{1} << 30;

void require_centers(const DenseView& centers, const Table& X) {
  require(centers.rows > 0 && centers.rows <= most_clusters, "there must be 1 to 2^30 centres");
  require_parameter(centers, centers.rows, X.columns(), "the matrix of centres");
}

}  // namespace

KMeansResult fit_kmeans(const Context& context, Blocks blocks, const KMeansParameters& parameters,
                        RandomState& random, const LabelsView& labels) {
  require(parameters.clusters > 0 && parameters.clusters <= most_clusters,
          "there must be 1 to 2^30 clusters");
  require(parameters.runs > 0 && parameters.max_iterations > 0,
          "there must be at least one run and one iteration");
  require(parameters.tolerance >= 0, "the tolerance must not be negative");
  require(labels.size == local_rows(blocks) && labels.device.is_host(),
          "the labels need one place per row, in host memory");
  if (parameters.init == KMeansInit::given) {
    const DenseView& centers = parameters.initial_centers;
    require_parameter(centers, parameters.runs * parameters.clusters, first_of(blocks).X.columns(),
                      "the matrix of initial centres");
    require(all_finite(Matrix(centers).values()), "the initial centres contain NaN or infinity");
  }
  Session session(context);
  const auto placed = session.input(blocks, require_positive_weights);
  return algorithms::fit_kmeans(session.backend(), placed, parameters, random,
                                {labels.data, static_cast<std::size_t>(labels.size)});
}

void nearest_centers(const Context& context, const Table& X, const DenseView& centers,
                     const LabelsView& labels) {
  require_centers(centers, X);
  require(labels.size == X.rows(), "the labels need one place per row");
  Session session(context);
  const Table input = session.input(X);
  session.backend().kmeans->nearest(input, centers, session.output(labels));
  session.finish();
}

double inertia(const Context& context, const Table& X, Doubles weights, const DenseView& centers) {
  require_centers(centers, X);
  require_weights(weights, X.rows());
  Session session(context);
  return session.backend().kmeans->inertia(session.input(X), weights, centers, nullptr);
}

void center_distances(const Context& context, const Table& X, const DenseView& centers,
                      const MutableDenseView& out) {
  require_centers(centers, X);
  require_shape(out, X.rows(), centers.rows, "the output");
  Session session(context);
  const Table input = session.input(X);
  require_finite(session.backend().products->distances(input, centers, session.output(out)));
  session.finish();
}

}  // namespace hasten
