#include <cmath>
#include "backends/gpu/kmeans/clustering.hpp"
#include "backends/gpu/kmeans/nearest.hpp"
#include "hasten/errors.hpp"

namespace hasten::gpu {
namespace {

class KMeans final : public KMeansKernels {
 public:
  explicit KMeans(Queue& queue) : queue_(queue) {}

  std::unique_ptr<Clustering> start(const Table& X, Doubles weights,
                                    const ClusteringSetup& setup) override {
    return dense_clustering(queue_, X.dense(), weights, setup);
  }

  void nearest(const Table& X, const DenseView& centers, std::int32_t* labels) override {
    if (X.rows() == 0) return;
    const auto columns = statistics_kernels(queue_)->moments(X, {});
    std::vector<double> origin;
    for (const Moments& column : columns) {
      if (column.has_nan || column.has_infinity() || !std::isfinite(column.squares))
        throw NonFiniteInput();
      origin.push_back(column.mean());
    }
    const auto filter = make_filter(queue_, X.dense(), {centers.rows, origin, columns});
    queue_.stream().fill(labels, 0xff, X.rows() * 4);
    with_wide(queue_, [&]<class W>(W) {
      assign_rows<W>(queue_, X.dense(), *filter, Matrix(centers), labels);
    });
  }

  double inertia(const Table& X, Doubles weights, const DenseView& centers,
                 std::int32_t* labels) override {
    const Array<std::int32_t> spare(queue_, labels == nullptr ? X.rows() : 0);
    if (labels == nullptr) labels = spare.data();
    nearest(X, centers, labels);
    return with_wide(queue_, [&]<class W>(W) {
      const auto points = upload_as<W>(queue_, Matrix(centers).values());
      const auto row_weights = upload_as<W>(queue_, weights);
      const DistanceToCenter<W> op{X.dense(),          points.data(), labels,
                                   row_weights.data(), nullptr,       false};
      return total_of(queue_, reduce_rows<W>(queue_, X.dense(), op));
    });
  }

 private:
  Queue& queue_;
};

}  // namespace

std::shared_ptr<KMeansKernels> kmeans_kernels(Queue& queue) {
  return std::make_unique<KMeans>(queue);
}

}  // namespace hasten::gpu
