#include "algorithms/neighbors/neighbors.hpp"

#include <numeric>

#include "algorithms/neighbors/across_ranks.hpp"
#include "algorithms/neighbors/reduced.hpp"
#include "collective/collective.hpp"
#include "core/parallel.hpp"
#include "core/phase.hpp"
#include "core/radix_sort.hpp"
#include "hasten/errors.hpp"
#include "kernels/keys.hpp"

namespace hasten::algorithms {
namespace {

void take_roots(const Context& context, const Measure& measure, std::span<double> values) {
  if (measure.form != Form::squares && measure.form != Form::powers) return;
  parallel_for(context, chunks_by_cost(std::ssize(values), 4), [&](Range run, int) {
    for (double& value : values.subspan(run.first, run.count)) value = restored(measure, value);
  });
}

/// Takes each point out of its own list. Duplicates may have crowded it out of one that is `full`,
/// which then loses its first, as in scikit-learn.
void drop_selves(Neighbors& found, bool full) {
  const bool has_distances = !found.distances.empty();
  Index kept = 0;
  for (Index query = 0, first = 0; query + 1 < std::ssize(found.offsets); ++query) {
    const Index end = found.offsets[query + 1];
    Index dropped =
        std::find(found.rows.begin() + first, found.rows.begin() + end, query) - found.rows.begin();
    if (dropped == end && full) dropped = first;
    for (Index k = first; k < end; ++k) {
      if (k == dropped) continue;
      if (has_distances) found.distances[kept] = found.distances[k];
      found.rows[kept++] = found.rows[k];
    }
    found.offsets[query + 1] = kept;
    first = end;
  }
  found.rows.resize(kept);
  if (has_distances) found.distances.resize(kept);
}

void sort_lists(const Context& context, Neighbors& found, Listing listing) {
  struct Entry {
    double distance;
    Index row;
  };
  const Index queries = std::ssize(found.offsets) - 1;
  const Index cost = 16 * (1 + std::ssize(found.rows) / std::max<Index>(queries, 1));
  PerWorker<Buffer<Entry>> scratch(context);
  parallel_for(context, chunks_by_cost(queries, cost), [&](Range run, int worker) {
    for (Index query = run.first; query < run.end(); ++query) {
      const Index first = found.offsets[query];
      const Index size = found.offsets[query + 1] - first;
      const std::span entries(scratch[worker].reserve(2 * size), size);
      for (Index k = 0; k < size; ++k)
        entries[k] = {value_or(found.distances, first + k, 0), found.rows[first + k]};
      const auto sort_by_row = [&]<class Key>(Key) {
        radix_sort(entries, entries.data() + size,
                   [](const Entry& entry) { return static_cast<Key>(entry.row); });
      };
      is_alone(context) ? sort_by_row(std::uint32_t{}) : sort_by_row(std::uint64_t{});
      if (listing == Listing::by_distance) {
        radix_sort(entries, entries.data() + size,
                   [](const Entry& entry) { return key_of(entry.distance); });
      }
      for (Index k = 0; k < size; ++k) {
        found.rows[first + k] = entries[k].row;
        if (listing != Listing::rows_only) found.distances[first + k] = entries[k].distance;
      }
    }
  });
}

}  // namespace

Neighbors nearest_neighbors(Backend& backend, const PointSet& points, const Table* queries,
                            Index count) {
  const Phase phase(backend.context, "search");
  const Index rows = (queries != nullptr ? *queries : points.X).rows();
  if (queries == nullptr) ++count;
  Neighbors found{std::vector<Index>(rows + 1), large_vector<Index>(rows * count),
                  large_vector<double>(rows * count)};
  if (is_alone(backend.context))
    backend.neighbors->nearest(points, queries, count, found.rows.data(), found.distances.data());
  else
    nearest_across_ranks(backend, points, *queries, count, found);
  for (Index query = 1; query <= rows; ++query) {
    found.offsets[query] = query * count;
    if (found.rows[query * count - 1] >= 0) continue;
    if (points.metric.kind != DistanceKind::precomputed) throw NonFiniteInput();
    throw InvalidInput("a row stores fewer distances than neighbours are asked for");
  }
  if (queries == nullptr) drop_selves(found, true);
  take_roots(backend.context, measure_of(points.metric), found.distances);
  return found;
}

Neighbors radius_neighbors(Backend& backend, const PointSet& points, const Table* queries,
                           Doubles radii, Listing listing) {
  const Phase phase(backend.context, "search");
  const Measure measure = measure_of(points.metric);
  std::vector<double> limits((queries != nullptr ? *queries : points.X).rows());
  for (std::size_t i = 0; i < limits.size(); ++i)
    limits[i] = i > 0 && radii.size() == 1 ? limits[0] : reduced(measure, radii[i]);
  Neighbors found =
      is_alone(backend.context)
          ? backend.neighbors->within(points, queries, limits, listing != Listing::rows_only)
          : within_across_ranks(backend, points, *queries, limits, listing != Listing::rows_only);
  if (queries == nullptr) drop_selves(found, false);
  take_roots(backend.context, measure, found.distances);
  sort_lists(backend.context, found, listing);
  return found;
}

DensityClusters dbscan(Backend& backend, const PointSet& points, double radius, double least_weight,
                       Doubles weights) {
  const Phase phase(backend.context, "dbscan");
  const double limit = reduced(measure_of(points.metric), radius);
  if (!is_alone(backend.context))
    return dbscan_across_ranks(backend, points, limit, least_weight, weights);
  const Reach reach = backend.neighbors->reach(points, limit, least_weight, weights);
  const Index rows = points.X.rows();
  DensityClusters clusters{std::vector<Index>(rows, -1), {}};
  clusters.cores.reserve(std::reduce(reach.is_core.begin(), reach.is_core.end(), Index{0}));
  for (Index row = 0, count = 0; row < rows; ++row) {
    if (reach.is_core[row] != 0) clusters.cores.push_back(row);
    if (reach.sources[row] == row) clusters.labels[row] = count++;
  }
  for (Index row = 0; row < rows; ++row) {
    if (reach.sources[row] >= 0) clusters.labels[row] = clusters.labels[reach.sources[row]];
  }
  return clusters;
}

}  // namespace hasten::algorithms
