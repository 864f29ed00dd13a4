#include "algorithms/kmeans/kmeans.hpp"

#include "algorithms/kmeans/lloyd.hpp"
#include "algorithms/kmeans/streamed.hpp"
#include "algorithms/statistics/moments.hpp"
#include "algorithms/statistics/underflow.hpp"
#include "collective/collective.hpp"
#include "core/buffer.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

using Labels = std::span<const std::int32_t>;

/// Whether rows that share a label in `labels` share one in `other` too.
bool is_same_clustering(const Context& context, Labels labels, Labels other, Index clusters) {
  std::vector<double> lowest(clusters, static_cast<double>(clusters));
  std::vector<double> highest(clusters, -1);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    lowest[labels[i]] = std::min<double>(lowest[labels[i]], other[i]);
    highest[labels[i]] = std::max<double>(highest[labels[i]], other[i]);
    if (lowest[labels[i]] < highest[labels[i]]) break;
  }
  context.communicator->allreduce(lowest, Reduction::minimum);
  context.communicator->allreduce(highest, Reduction::maximum);
  return std::ranges::equal(lowest, highest, std::greater_equal{});
}

Index count_used(const Context& context, Labels labels, Index clusters) {
  std::vector<double> used(clusters);
  Index unseen = clusters;
  for (std::size_t i = 0; i < labels.size() && unseen > 0; ++i) {
    if (std::exchange(used[labels[i]], 1) == 0) --unseen;
  }
  context.communicator->allreduce(used, Reduction::maximum);
  return std::ranges::count(used, 1.0);
}

}  // namespace

KMeansResult fit_kmeans(Backend& backend, Blocks blocks, const KMeansParameters& parameters,
                        RandomState& random, std::span<std::int32_t> labels) {
  const Context& context = backend.context;
  const Index clusters = parameters.clusters;
  const GlobalRows rows(backend, blocks);
  if (rows.size() < clusters) throw InvalidInput("there are fewer rows than clusters");

  const auto columns = finite_moments(backend, blocks);
  const auto origin = blocks.front().X.is_sparse() ? std::vector<double>() : means_of(columns);
  require_squarable(columns, origin);
  double variance = 0;
  for (const Moments& column : columns) variance += column.squares / column.weight;
  const double tolerance = variance / static_cast<double>(columns.size()) * parameters.tolerance;
  const ClusteringSetup setup{clusters, origin, columns};
  std::vector<std::unique_ptr<Clustering>> clusterings;
  if (is_streamed(blocks)) {
    clusterings = streamed_clusterings(backend, blocks, setup);
  } else {
    for (const Block& block : blocks)
      clusterings.push_back(backend.kmeans->start(block.X, block.weights, setup));
  }
  const Lloyd lloyd{context, rows, clusterings, parameters, origin, tolerance};

  const auto seed = [&](Index run) {
    if (parameters.init == KMeansInit::given) {
      return Matrix(parameters.initial_centers.slice_rows(run * clusters, clusters));
    }
    return parameters.init == KMeansInit::random
               ? rows.values(draw_rows(context, rows, blocks, clusters, random))
               : seed_plus_plus(context, rows, blocks, clusterings, clusters, random);
  };
  const auto read_labels = [&](std::int32_t* out) {
    for (Index b = 0; b < std::ssize(blocks); ++b) {
      clusterings[b]->read_labels(out + rows.place(b));
    }
  };

  KMeansResult best = lloyd.run(seed(0));
  read_labels(labels.data());
  for (Index run = 1; run < parameters.runs; ++run) {
    KMeansResult result = lloyd.run(seed(run));
    if (!(result.inertia < best.inertia)) continue;
    const Buffer<std::int32_t> challenger(std::ssize(labels));
    read_labels(challenger.data());
    // The same clusters under other numbers can win by rounding alone.
    if (is_same_clustering(context, challenger.span(), labels, clusters)) continue;
    std::ranges::copy(challenger.span(), labels.begin());
    best = std::move(result);
  }
  best.used_clusters = count_used(context, labels, clusters);
  return best;
}

}  // namespace hasten::algorithms
