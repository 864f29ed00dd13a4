// Points come in growing samples. After each, a query's limit falls to the farthest that it keeps,
// so that the next sample adds few.
#include "backends/gpu/neighbors/nearest.hpp"

namespace hasten::gpu {
namespace {

constexpr int shortlist = 256;
constexpr std::uint32_t no_row = ~std::uint32_t{0};

template <class Real>
struct Nearby {
  Real distance;
  std::uint32_t row;

  HASTEN_DEVICE bool operator<(const Nearby& other) const {
    return distance < other.distance || (distance == other.distance && row < other.row);
  }
};

/// What makes a search one for bridges, as a `BridgeJob` describes them. Null if it is not.
template <class Real>
struct Banks {
  const std::int32_t* components = nullptr;
  const Real* floors = nullptr;
  Real slack = 1;

  HASTEN_DEVICE Real weight(int query, int point, Real distance) const {
    return floors != nullptr ? at_least(at_least(distance, floors[query]), floors[point])
                             : distance;
  }
};

/// Lists the points that come before the last that a query keeps.
template <class Real>
struct ListNearer {
  Index count;
  const Nearby<Real>* kept;  ///< NaN where there is none yet.
  Nearby<Real>* fresh;
  int* added;
  int* overflowed;
  Banks<Real> banks;
  const Real* limits;

  HASTEN_DEVICE bool wants(int, int) const { return true; }
  HASTEN_DEVICE void take(Index place, int query, int point, Real distance) const {
    const Nearby<Real> own{banks.weight(query, point, distance), static_cast<std::uint32_t>(point)};
    if (limits[place] < own.distance) return;
    if (kept[(place + 1) * count - 1] < own) return;
    const int slot = atomic_add(added + place, 1);
    if (slot < shortlist)
      fresh[place * shortlist + slot] = own;
    else
      *overflowed = 1;
  }
};

/// Finds the rank of each entry, old or new, among those of its query.
template <class Real>
struct MergeNearest {
  ListNearer<Real> list;
  Index held;  ///< The most entries so far, for each query.
  int shift;   ///< A query has two to this power of threads.
  Nearby<Real>* merged;
  Real* limits;

  HASTEN_DEVICE void operator()(Index thread) const {
    const Index query = thread >> shift;
    const int added = list.added[query];
    const Nearby<Real>* old = list.kept + query * list.count;
    const Nearby<Real>* fresh = list.fresh + query * shortlist;
    for (Index entry = thread - (query << shift); entry < held + added; entry += 1 << shift) {
      const Nearby<Real> own = entry < held ? old[entry] : fresh[entry - held];
      if (own.row == no_row) continue;
      Index rank = first_not(Index{0}, held, [&](Index k) { return old[k] < own; });
      for (int k = 0; k < added; ++k) rank += fresh[k] < own ? 1 : 0;
      if (rank < list.count) merged[query * list.count + rank] = own;
      if (list.banks.floors == nullptr && rank == list.count - 1) limits[query] = own.distance;
      if (list.banks.floors != nullptr && rank == 0)
        limits[query] = at_most(limits[query], own.distance * list.banks.slack);
    }
  }
};

/// Each is expected to fill a quarter of a shortlist at most, or else is no longer than one.
template <class Real>
std::vector<Tiles> growing_samples(const Sweeper<Real>& sweeper, Index points, Index count) {
  std::vector<Tiles> samples;
  for (Index seen = 0; seen < points; seen += samples.back().size()) {
    const Index size =
        seen == 0 ? std::clamp<Index>(count, 32, shortlist)
                  : std::min(3 * seen, std::max<Index>(seen * shortlist / (4 * count), shortlist));
    samples.push_back(sweeper.sample({seen, std::min(size, points - seen)}));
  }
  return samples;
}

template <class T>
struct Gather {
  const T* values;
  const std::int32_t* rows;
  T* out;

  HASTEN_DEVICE void operator()(Index place) const { out[place] = values[rows[place]]; }
};

/// The value of the row at each place; none if there are no values.
template <class T>
Array<T> by_place(Queue& queue, const T* values, const Tiles& tiles) {
  const Array<T> out(queue, values != nullptr ? tiles.size() : 0);
  for_each(queue, out.size(), Gather<T>{values, tiles.panel.view().rows, out.data()});
  return out;
}

/// The limits, one for each query, fall as it goes.
template <class Real>
Array<Nearby<Real>> search_samples(Queue& queue, const Sweeper<Real>& sweeper, const Tiles& queries,
                                   const std::vector<Tiles>& samples, Index count,
                                   const Array<Real>& limits, const Banks<Real>& banks) {
  const Array<std::int32_t> labels = by_place(queue, banks.components, queries);
  const Array<Nearby<Real>> fresh(queue, queries.size() * shortlist);
  const Array<int> added(queue, queries.size());
  Array<Nearby<Real>> kept(queue, queries.size() * count);
  Array<Nearby<Real>> next(queue, kept.size());
  kept.fill_bytes(0xff);
  next.fill_bytes(0xff);
  const int shift = count <= 64 ? 4 : 8;
  Index seen = 0;
  for (const Tiles& sample : samples) {
    const Array<std::int32_t> point_labels = by_place(queue, banks.components, sample);
    for (Range tiles{0, sample.count()}; tiles.count > 0;) {
      const Flag overflowed(queue);
      const ListNearer<Real> list{
          count, kept.data(),  fresh.data(), added.fill_bytes(0).data(), overflowed.data(),
          banks, limits.data()};
      sweeper.run(queries, sample, {tiles, labels.data(), point_labels.data()}, limits.data(),
                  list);
      if (overflowed.is_set()) {
        tiles.count = ceil_div(tiles.count, 4);
        continue;
      }
      const Index held = std::min(seen + tiles.first * panel_rows, count);
      for_each(queue, queries.size() << shift,
               MergeNearest<Real>{list, held, shift, next.data(), limits.data()});
      std::swap(kept, next);
      tiles = {tiles.end(), std::min(2 * tiles.count, sample.count() - tiles.end())};
    }
    seen += sample.size();
  }
  return kept;
}

Chunks query_batches(Index queries, Index count) {
  return {queries, std::max<Index>((1 << 25) / (count + shortlist), 1)};
}

/// Strikes out the entries that a lighter one came after, and gives the rest their distances.
template <class Real>
struct SettleBridges {
  Gauge<Real> gauge;
  const std::int32_t* rows;
  const Real* limits;
  Index count;
  Nearby<Real>* kept;

  HASTEN_DEVICE void operator()(Index at) const {
    Nearby<Real>& entry = kept[at];
    if (entry.row != no_row && entry.distance <= limits[at / count])
      entry.distance = gauge(rows[at / count], entry.row);
    else
      entry.row = no_row;
  }
};

/// Few rows have many ties, so all start with short lists, and those that fill theirs ask again.
template <class Real>
std::vector<Edge> search_bridges(Queue& queue, const SweepPlan& plan, const BridgeJob& job) {
  const Sweeper<Real> sweeper(queue, plan);
  const Array<std::int32_t> components(queue, job.components);
  const Array<Real> floors = upload_reals<Real>(queue, job.floors);
  const Array<Real> row_limits = upload_reals<Real>(queue, job.limits);
  const Banks<Real> banks{components.data(), floors.data(), as_real<Real>(job.slack)};
  const std::vector<Tiles> samples = growing_samples(sweeper, plan.points.rows, 16);
  std::vector<std::int32_t> asking = sweeper.ordered_queries().read();
  std::erase_if(asking, [&](std::int32_t row) { return job.limits[row] < 0; });
  std::vector<Edge> edges;
  for (Index count = std::min<Index>(16, job.most); !asking.empty();
       count = std::min(8 * count, job.most)) {
    const std::vector<std::int32_t> rows = std::exchange(asking, {});
    const Chunks batches = query_batches(std::ssize(rows), count);
    for (Index b = 0; b < batches.count(); ++b) {
      const auto batch =
          std::span<const std::int32_t>(rows).subspan(batches[b].first, batches[b].count);
      const Tiles queries = sweeper.query_tiles({queue, batch});
      const Array<Real> limits = by_place(queue, row_limits.data(), queries);
      const Array<Nearby<Real>> kept =
          search_samples(queue, sweeper, queries, samples, count, limits, banks);
      for_each(queue, kept.size(),
               SettleBridges<Real>{sweeper.gauge(), queries.panel.view().rows, limits.data(), count,
                                   kept.data()});
      const std::vector<Nearby<Real>> found = kept.read();
      for (Index place = 0; place < std::ssize(batch); ++place) {
        const std::span list = std::span(found).subspan(place * count, count);
        if (list.back().row != no_row && count < job.most) {
          asking.push_back(batch[place]);
          continue;
        }
        for (const Nearby<Real>& entry : list) {
          if (entry.row == no_row) break;
          edges.push_back({batch[place], static_cast<std::int32_t>(entry.row),
                           bits_as<double>(entry.distance)});
        }
      }
    }
  }
  return edges;
}

}  // namespace

std::vector<Edge> find_bridges(Queue& queue, const SweepPlan& plan, const BridgeJob& job) {
  return with_real(queue, [&]<class Real>() { return search_bridges<Real>(queue, plan, job); });
}

void find_nearest(Queue& queue, const SweepPlan& plan, Index count, Index* rows, double* reduced) {
  with_real(queue, [&]<class Real>() {
    const Sweeper<Real> sweeper(queue, plan);
    const std::vector<Tiles> samples = growing_samples(sweeper, plan.points.rows, count);
    const std::vector<std::int32_t> order = sweeper.ordered_queries().read();
    const Chunks batches = query_batches(plan.queries.rows, count);
    for (Index b = 0; b < batches.count(); ++b) {
      const auto batch =
          std::span<const std::int32_t>(order).subspan(batches[b].first, batches[b].count);
      const Array<Real> limits =
          filled(queue, std::ssize(batch), as_real<Real>(std::numeric_limits<double>::infinity()));
      const std::vector<Nearby<Real>> found =
          search_samples(queue, sweeper, sweeper.query_tiles({queue, batch}), samples, count,
                         limits, Banks<Real>{})
              .read();
      parallel_for(queue.context(), chunks_by_cost(std::ssize(batch), 4 * count),
                   [&](Range run, int) {
                     for (Index place = run.first; place < run.end(); ++place) {
                       for (Index k = 0; k < count; ++k) {
                         const Nearby<Real>& entry = found[place * count + k];
                         rows[batch[place] * count + k] = static_cast<std::int32_t>(entry.row);
                         reduced[batch[place] * count + k] = bits_as<double>(entry.distance);
                       }
                     }
                   });
    }
  });
}

}  // namespace hasten::gpu
