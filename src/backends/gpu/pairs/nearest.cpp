// Points come in growing samples. After each, a query's limit falls to the farthest that it keeps,
// so that the next sample adds few.
#include "backends/gpu/pairs/nearest.hpp"

namespace hasten::gpu {
namespace {

constexpr int shortlist = 256;

template <class Real>
struct Nearby {
  Real distance;
  std::uint32_t row;

  HASTEN_DEVICE bool operator<(const Nearby& other) const {
    return distance < other.distance || (distance == other.distance && row < other.row);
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

  HASTEN_DEVICE bool wants(int, int) const { return true; }
  HASTEN_DEVICE void take(Index place, int, int point, Real distance) const {
    const Nearby<Real> own{distance, static_cast<std::uint32_t>(point)};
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
  Index held;  ///< Entries so far, for each query.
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
      Index rank = first_not(Index{0}, held, [&](Index k) { return old[k] < own; });
      for (int k = 0; k < added; ++k) rank += fresh[k] < own ? 1 : 0;
      if (rank < list.count) merged[query * list.count + rank] = own;
      if (rank == list.count - 1) limits[query] = own.distance;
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

template <class Real>
std::vector<Nearby<Real>> search_samples(Queue& queue, const Sweeper<Real>& sweeper,
                                         const Tiles& queries, const std::vector<Tiles>& samples,
                                         Index count) {
  const Array<Real> limits =
      filled(queue, queries.size(), as_real<Real>(std::numeric_limits<double>::infinity()));
  const Array<Nearby<Real>> fresh(queue, queries.size() * shortlist);
  const Array<int> added(queue, queries.size());
  Array<Nearby<Real>> kept(queue, queries.size() * count);
  Array<Nearby<Real>> next(queue, kept.size());
  kept.fill_bytes(0xff);
  next.fill_bytes(0xff);
  const int shift = count <= 64 ? 4 : 8;
  Index seen = 0;
  for (const Tiles& sample : samples) {
    for (Range tiles{0, sample.count()}; tiles.count > 0;) {
      const Flag overflowed(queue);
      const ListNearer<Real> list{count, kept.data(), fresh.data(), added.fill_bytes(0).data(),
                                  overflowed.data()};
      sweeper.run(queries, sample, {tiles}, limits.data(), list);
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
  return kept.read();
}

}  // namespace

void find_nearest(Queue& queue, const SweepPlan& plan, Index count, Index* rows, double* reduced) {
  with_real(queue, [&]<class Real>() {
    const Sweeper<Real> sweeper(queue, plan);
    const std::vector<Tiles> samples = growing_samples(sweeper, plan.points.rows, count);
    const std::vector<std::int32_t> order = sweeper.ordered_queries().read();
    const Chunks batches{plan.queries.rows, std::max<Index>((1 << 25) / (count + shortlist), 1)};
    for (Index b = 0; b < batches.count(); ++b) {
      const Places batch = Places(order).subspan(batches[b].first, batches[b].count);
      const std::vector<Nearby<Real>> found =
          search_samples(queue, sweeper, sweeper.query_tiles({queue, batch}), samples, count);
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
