#include "backends/cpu/kmeans/bounds.hpp"
#include "backends/cpu/kmeans/seeding.hpp"

namespace hasten::cpu {
namespace {

/// A bound per centre pays once a distance costs far more than a bound, and while the bounds take
/// no more memory than the rows.
bool keeps_every_bound(Index columns, Index clusters) {
  return columns >= 96 && clusters >= 8 && clusters <= 2 * columns;
}

class DenseClustering final : public HostClustering {
 public:
  DenseClustering(const Machine& machine, const DenseView& X, Doubles weights,
                  const ClusteringSetup& setup)
      : HostClustering(machine, X, weights, setup),
        grid_(machine, X_.dense(), keeps_every_bound(X.columns, setup.clusters) ? 32 : 2),
        rows_(X.rows, grid_.stride()),
        bounds_(keeps_every_bound(X.columns, setup.clusters)
                    ? center_bounds(machine, X.rows, setup.clusters)
                    : slack_bounds(machine, X.rows)) {
    parallel_for(machine.context, output_chunks(X.rows, 2 * grid_.stride(), X.columns + 32),
                 [&](Range rows, int) {
                   grid_.round(X_.dense().slice_rows(rows.first, rows.count),
                               rows_.from(rows.first));
                 });
  }

  std::unique_ptr<Seeding> start_seeding() override {
    return dense_seeding(machine_, X_.dense(), weights_, grid_, rows_);
  }

 private:
  std::vector<Move> relabel(const Matrix& centers, bool first_time) override {
    if (!first_time) bounds_->set_drifts(drifts_to(centers));
    previous_ = centers;
    const GridPoints points(machine_, grid_, centers);
    const Index row_cost = (centers.columns() + 16) * points.width() / 64 + 8;
    const Chunks chunks = chunks_by_cost(X_.rows(), std::min(row_cost, 512 + row_cost / 256), 64);
    std::vector<Move> all;
    ordered_reduce(
        machine_.context, chunks,
        [&](Range rows, int worker) {
          std::vector<Move> moves;
          const DenseView part = X_.dense().slice_rows(rows.first, rows.count);
          bounds_->relabel({{machine_, grid_, centers, points, part, rows_.from(rows.first)},
                            rows.first,
                            &labels_[rows.first],
                            first_time ? nullptr : &moves,
                            worker});
          return moves;
        },
        [&](const std::vector<Move>& moves) { all.insert(all.end(), moves.begin(), moves.end()); });
    return all;
  }

  [[nodiscard]] std::vector<float> drifts_to(const Matrix& centers) const {
    std::vector<float> drifts(centers.rows());
    for (Index j = 0; j < centers.rows(); ++j) {
      const double square = machine_.rows().squared_distance(
          centers.row(j).data(), previous_.row(j).data(), centers.columns());
      drifts[j] =
          static_cast<float>(std::min(std::sqrt(square) * grid_.scale(), 1e30) * (1 + 0x1p-22));
    }
    return drifts;
  }

  Grid grid_;
  GridBuffer rows_;
  std::unique_ptr<Bounds> bounds_;
  Matrix previous_;
};

}  // namespace

std::unique_ptr<Clustering> dense_clustering(const Machine& machine, const DenseView& X,
                                             Doubles weights, const ClusteringSetup& setup) {
  return std::make_unique<DenseClustering>(machine, X, weights, setup);
}

}  // namespace hasten::cpu
