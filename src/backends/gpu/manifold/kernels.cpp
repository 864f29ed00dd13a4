#include "backends/gpu/manifold/descent.hpp"
#include "backends/gpu/neighbors/nearest.hpp"

namespace hasten::gpu {
namespace {

template <class Real>
struct MeasureBand {
  Gauge<Real> gauge;
  Index first_row;
  Range others;
  Real* distances;

  HASTEN_DEVICE void operator()(Index at) const {
    distances[at] = gauge(first_row + at / others.count, others.first + at % others.count);
  }
};

template <class Real>
void measure_bands(Queue& queue, const SweepPlan& plan, std::span<const Index> offsets,
                   const ManifoldKernels::RowVisit& visit) {
  const Sweeper<Real> sweeper(queue, plan);
  Buffer<double> on_host;
  for (Index group = 0; group + 1 < std::ssize(offsets); ++group) {
    const Range members{offsets[group], offsets[group + 1] - offsets[group]};
    const Chunks bands{members.count, ceil_div(Index{1} << 22, members.count)};
    for (Index b = 0; b < bands.count(); ++b) {
      const Index first = members.first + bands[b].first;
      const Array<Real> distances(queue, bands[b].count * members.count);
      for_each(queue, distances.size(),
               MeasureBand<Real>{sweeper.gauge(), first, members, distances.data()});
      queue.download(distances.data(), on_host.reserve(distances.size()), distances.size() * 8);
      parallel_for(queue.context(), Chunks{bands[b].count, 8}, [&](Range run, int) {
        for (Index k = run.first; k < run.end(); ++k)
          visit(first + k, group, on_host.span().subspan(k * members.count, members.count));
      });
    }
  }
}

class GpuManifolds final : public ManifoldKernels {
 public:
  explicit GpuManifolds(Queue& queue) : queue_(queue) {}

  std::vector<Edge> bridges(const PointSet& points, const BridgeJob& job) override {
    return find_bridges(queue_, SweepPlan(queue_, points, nullptr), job);
  }

  void measure_groups(const PointSet& points, std::span<const Index> offsets,
                      const RowVisit& visit) override {
    const SweepPlan plan(queue_, points, nullptr);
    with_real(queue_, [&]<class Real>() { measure_bands<Real>(queue_, plan, offsets, visit); });
  }

  std::unique_ptr<Descent> descent(const Affinities::Lists& affinities,
                                   std::span<const float> start, int dimensions,
                                   float angle) override {
    return start_descent(queue_, affinities, start, dimensions, angle);
  }

 private:
  Queue& queue_;
};

}  // namespace

std::shared_ptr<ManifoldKernels> manifold_kernels(Queue& queue) {
  return std::make_shared<GpuManifolds>(queue);
}

}  // namespace hasten::gpu
