#include "backends/cpu/manifold/bridges.hpp"
#include "backends/cpu/manifold/descent.hpp"
#include "core/constants.hpp"

namespace hasten::cpu {
namespace {

class CpuManifolds final : public ManifoldKernels {
 public:
  explicit CpuManifolds(const Machine& machine) : machine_(machine) {}

  std::vector<Edge> bridges(const PointSet& points, const BridgeJob& job) override {
    // A bridge may be as long as the way from one cluster to the next.
    return find_bridges(*ChosenSearch(machine_, points, nullptr, points.X.rows()), job);
  }

  void measure_groups(const PointSet& points, std::span<const Index> offsets,
                      const RowVisit& visit) override {
    PlainForms in_plain_form;
    const Table X = in_plain_form(points.X);
    require_finite_rows(machine_, X);
    const Gauge gauge(machine_, measure_of(points.metric), X, X);
    PerWorker<Buffer<double>> scratch(machine_.context);
    for (Index group = 0; group + 1 < std::ssize(offsets); ++group) {
      const Range members{offsets[group], offsets[group + 1] - offsets[group]};
      parallel_for(machine_.context, Chunks{members.count, band_rows}, [&](Range band, int worker) {
        double* distances = scratch[worker].reserve(band_rows * members.count);
        band.first += members.first;
        measure_band(gauge, X.is_sparse(), band, members, distances);
        for (Index k = 0; k < band.count; ++k)
          visit(band.first + k, group, std::span(distances + k * members.count, members.count));
      });
    }
  }

  std::unique_ptr<Descent> descent(const Affinities::Lists& affinities,
                                   std::span<const float> start, int dimensions,
                                   float angle) override {
    return start_descent(machine_, affinities, start, dimensions, angle);
  }

 private:
  /// So many rows share each tile of the others while it is in the cache.
  static constexpr Index band_rows = 8;

  static void measure_band(const Gauge& gauge, bool is_sparse, Range band, Range others,
                           double* distances) {
    constexpr double no_limit = infinity;
    const Chunks tiles{others.count, is_sparse ? 1 : tile_size};
    for (Index tile = 0; tile < tiles.count(); ++tile) {
      const Range run{others.first + tiles[tile].first, tiles[tile].count};
      for (Index k = 0; k < band.count; ++k) {
        double* out = distances + k * others.count + tiles[tile].first;
        if (is_sparse)
          *out = gauge(band.first + k, run.first, no_limit, false);
        else
          gauge.measure_run(band.first + k, run, no_limit, false, out);
      }
    }
  }

  Machine machine_;
};

}  // namespace

std::shared_ptr<ManifoldKernels> manifold_kernels(const Machine& machine) {
  return std::make_shared<CpuManifolds>(machine);
}

}  // namespace hasten::cpu
