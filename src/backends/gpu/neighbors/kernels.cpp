#include <numeric>

#include "backends/gpu/neighbors/density.hpp"
#include "backends/gpu/neighbors/nearest.hpp"

namespace hasten::gpu {
namespace {

/// Counts each query's neighbours, and lists as many as there is room for.
template <class Real>
struct List {
  int* counts;
  const Index* offsets;  ///< Where each query's list starts and ends, by its row.
  std::int32_t* rows;
  Real* distances;

  HASTEN_DEVICE bool wants(int, int) const { return true; }
  HASTEN_DEVICE void take(Index, int query, int point, Real distance) const {
    const Index slot = offsets[query] + atomic_add(counts + query, 1);
    if (slot >= offsets[query + 1]) return;
    rows[slot] = point;
    distances[slot] = distance;
  }
};

template <class Real>
Neighbors find_within(Queue& queue, const SweepPlan& plan, Doubles limits, bool with_distances) {
  const Sweeper<Real> sweeper(queue, plan);
  const Tiles points = sweeper.sample({0, plan.points.rows});
  const RowList order = sweeper.ordered_queries();
  const Tiles queries = sweeper.query_tiles(order);
  std::vector<double> widened(limits.size());
  std::ranges::transform(order.read(), widened.begin(),
                         [&](Index row) { return plan.widened(limits[row]); });
  const Array<Real> device_limits = upload_reals<Real>(queue, widened);
  const Array<int> counts(queue, queries.size());
  Neighbors found{std::vector<Index>(limits.size() + 1), {}, {}};
  const auto sweep = [&](std::int32_t* rows, Real* distances) {
    const Array<Index> offsets(queue, found.offsets);
    sweeper.run(queries, points, device_limits.data(),
                List<Real>{counts.fill_bytes(0).data(), offsets.data(), rows, distances});
  };
  sweep(nullptr, nullptr);
  const std::vector<int> sizes = counts.read();
  std::inclusive_scan(sizes.begin(), sizes.end(), found.offsets.begin() + 1, std::plus(), Index{0});
  const Array<std::int32_t> device_rows(queue, found.offsets.back());
  const Array<Real> distances(queue, found.offsets.back());
  sweep(device_rows.data(), distances.data());
  const std::vector<std::int32_t> rows = device_rows.read();
  found.rows.assign(rows.begin(), rows.end());
  if (with_distances) found.distances = large_vector<double>(distances.size());
  queue.download(distances.data(), found.distances.data(), std::ssize(found.distances) * 8);
  return found;
}

class GpuNeighbors final : public NeighborKernels {
 public:
  explicit GpuNeighbors(Queue& queue) : queue_(queue) {}

  void nearest(const PointSet& points, const Table* queries, Index count, Index* rows,
               double* reduced) override {
    const SweepPlan plan(queue_, points, queries);
    if (plan.queries.rows > 0) find_nearest(queue_, plan, count, rows, reduced);
  }

  Neighbors within(const PointSet& points, const Table* queries, Doubles limits,
                   bool with_distances) override {
    const SweepPlan plan(queue_, points, queries);
    return with_real(queue_, [&]<class Real>() {
      return find_within<Real>(queue_, plan, limits, with_distances);
    });
  }

  Reach reach(const PointSet& points, double limit, double least_weight, Doubles weights) override {
    return find_reach(queue_, SweepPlan(queue_, points, nullptr), limit, least_weight, weights);
  }

 private:
  Queue& queue_;
};

}  // namespace

std::shared_ptr<NeighborKernels> neighbor_kernels(Queue& queue) {
  return std::make_unique<GpuNeighbors>(queue);
}

}  // namespace hasten::gpu
