#include <numeric>

#include "backends/cpu/kmeans/clustering.hpp"
#include "backends/cpu/kmeans/nearest.hpp"
#include "backends/cpu/row_products.hpp"
#include "core/linalg.hpp"
#include "hasten/errors.hpp"

namespace hasten::cpu {
namespace {

class KMeans final : public KMeansKernels {
 public:
  explicit KMeans(const Machine& machine) : machine_(machine) {}

  std::unique_ptr<Clustering> start(const Table& X, Doubles weights,
                                    const ClusteringSetup& setup) override {
    return X.is_sparse() ? sparse_clustering(machine_, X.sparse(), weights, setup)
                         : dense_clustering(machine_, X.dense(), weights, setup);
  }

  void nearest(const Table& X, const DenseView& centers, std::int32_t* labels) override {
    search(X, centers, labels, nullptr);
  }

  double inertia(const Table& X, Doubles weights, const DenseView& centers,
                 std::int32_t* labels) override {
    const Buffer<double> squares(X.rows());
    search(X, centers, labels, squares.data());
    return weights.empty() ? sum(squares.span()) : dot(squares.span(), weights);
  }

 private:
  /// Writes each row's label and its squared distance, as far as they have a place.
  void search(const Table& X, const DenseView& centers, std::int32_t* labels,
              double* squares) const {
    if (!X.is_sparse() && X.rows() > direct_distance_rows) {
      // With few enough centres, rounding a row to the grid takes longer than all its distances.
      const bool few = centers.rows * centers.columns <= most_direct_values ||
                       (centers.rows <= 12 && centers.columns <= most_direct_values &&
                        X.dense().row_stride == 1);
      return few ? search_directly(X.dense(), Matrix(centers), labels, squares)
                 : search_grid(X.dense(), Matrix(centers), labels, squares);
    }
    squared_distances(machine_, X, centers, [&](const ProductRows<double>& part, int) {
      for (Index i = 0; i < part.rows.count; ++i) {
        const double* best = std::min_element(part.row(i), part.row(i) + centers.rows);
        if (!std::isfinite(*best)) throw NonFiniteInput();
        if (labels != nullptr)
          labels[part.rows.first + i] = static_cast<std::int32_t>(best - part.row(i));
        if (squares != nullptr) squares[part.rows.first + i] = *best;
      }
    });
  }

  void search_directly(const DenseView& X, const Matrix& centers, std::int32_t* labels,
                       double* squares) const {
    parallel_for(machine_.context, chunks_by_cost(X.rows, std::ssize(centers.values()) / 4 + 8, 64),
                 [&](Range rows, int) {
                   const Buffer<std::int32_t> spare_labels(labels == nullptr ? rows.count : 0);
                   const Buffer<double> spare_squares(squares == nullptr ? rows.count : 0);
                   double* found = squares != nullptr ? squares + rows.first : spare_squares.data();
                   machine_.rows(X.dtype).nearest(
                       X.slice_rows(rows.first, rows.count), centers.data(), centers.rows(),
                       labels != nullptr ? labels + rows.first : spare_labels.data(), found);
                   if (!machine_.rows().all_finite(found, rows.count, false))
                     throw NonFiniteInput();
                 });
  }

  void search_grid(const DenseView& X, const Matrix& centers, std::int32_t* labels,
                   double* squares) const {
    const Grid grid(machine_, X, 2);
    const GridPoints points(machine_, grid, centers);
    const auto squared_distance = machine_.rows(X.dtype).squared_distance;
    constexpr Index group = 2 * NearestCenters::batch;
    std::int32_t list[group];
    std::iota(list, list + group, 0);
    struct Scratch {
      Buffer<char> copy;
      GridBuffer rows;
      NearestCenters nearest;
    };
    PerWorker<Scratch> scratch(machine_.context);
    const Index row_cost = (X.columns + 16) * (points.width() + 32) / 64 + 32;
    parallel_for(
        machine_.context, chunks_by_cost(X.rows, row_cost, group), [&](Range chunk, int worker) {
          Scratch& own = scratch[worker];
          if (own.rows.size() == 0) own.rows = GridBuffer(group, grid.stride());
          for (Index first = chunk.first; first < chunk.end(); first += group) {
            const DenseView part = with_contiguous_rows(
                X.slice_rows(first, std::min(group, chunk.end() - first)), own.copy);
            grid.round(part, own.rows.from(0));
            own.nearest.find({machine_, grid, centers, points, part, own.rows.from(0)},
                             std::span(list, part.rows), [&](Index row, const Verdict& verdict) {
                               if (labels != nullptr) labels[first + row] = verdict.label;
                               if (squares != nullptr)
                                 squares[first + row] =
                                     squared_distance(part.address(row, 0),
                                                      centers.row(verdict.label).data(), X.columns);
                             });
          }
        });
  }

  Machine machine_;
};

}  // namespace

std::shared_ptr<KMeansKernels> kmeans_kernels(const Machine& machine) {
  return std::make_unique<KMeans>(machine);
}

}  // namespace hasten::cpu
