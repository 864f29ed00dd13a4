#include <numeric>

#include "algorithms/neighbors/across_ranks.hpp"

namespace hasten::algorithms {
namespace {

struct Candidate {
  double distance = HUGE_VAL;
  Index row = -1;

  /// An empty place comes last, even after an infinite distance.
  bool operator<(const Candidate& other) const {
    return std::pair(distance, static_cast<std::uint64_t>(row)) <
           std::pair(other.distance, static_cast<std::uint64_t>(other.row));
  }
};

/// A tour's state begins with one for each query, whose distance is its limit.
struct Pair {
  Index query;
  Index row;
  double distance;
};

std::vector<Index> all_rows(const Table& X) {
  std::vector<Index> rows(X.rows());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace

void nearest_across_ranks(Backend& backend, const PointSet& points, const Table& queries,
                          Index count, Neighbors& found) {
  const Index own = std::min(count, points.X.rows());
  const auto visit = [&](const Table& visitors, std::vector<Candidate>& best) {
    if (own == 0) return;
    const Buffer<Index> rows(visitors.rows() * own);
    const Buffer<double> distances(rows.size());
    backend.neighbors->nearest(points, &visitors, own, rows.data(), distances.data());
    parallel_for(backend.context, chunks_by_cost(visitors.rows(), 8 * count), [&](Range run, int) {
      std::vector<Candidate> both(count + own);
      for (Index query = run.first; query < run.end(); ++query) {
        std::copy_n(&best[query * count], count, both.begin());
        for (Index k = 0, at = query * own; k < own; ++k, ++at) {
          if (rows[at] < 0) throw NonFiniteInput();
          both[count + k] = {distances[at], points.numbers[rows[at]]};
        }
        std::partial_sort_copy(both.begin(), both.end(), best.begin() + query * count,
                               best.begin() + (query + 1) * count);
      }
    });
  };
  tour(
      backend, queries, all_rows(queries), tour_rows(queries, 32 * count),
      [&](auto chosen) { return std::vector<Candidate>(chosen.size() * count); }, visit,
      [&](auto chosen, const std::vector<Candidate>& best) {
        for (std::size_t k = 0; k < best.size(); ++k) {
          found.rows[chosen[0] * count + k] = best[k].row;
          found.distances[chosen[0] * count + k] = best[k].distance;
        }
      });
}

Neighbors within_across_ranks(Backend& backend, const PointSet& points, const Table& queries,
                              Doubles limits, bool with_distances) {
  const auto pack = [&](std::span<const Index> chosen) {
    std::vector<Pair> state(chosen.size());
    std::ranges::transform(chosen, state.begin(),
                           [&](Index query) { return Pair{query, -1, limits[query]}; });
    return state;
  };
  const auto visit = [&](const Table& visitors, std::vector<Pair>& state) {
    if (points.X.rows() == 0) return;
    std::vector<double> own_limits(visitors.rows());
    for (Index q = 0; q < visitors.rows(); ++q) own_limits[q] = state[q].distance;
    const Neighbors near = backend.neighbors->within(points, &visitors, own_limits, with_distances);
    for (Index q = 0; q < visitors.rows(); ++q) {
      for (Index k = near.offsets[q]; k < near.offsets[q + 1]; ++k)
        state.push_back(
            {state[q].query, points.numbers[near.rows[k]], value_or(near.distances, k, 0)});
    }
  };
  Neighbors found{std::vector<Index>(queries.rows() + 1), {}, {}};
  const auto unpack = [&](std::span<const Index> chosen, std::vector<Pair>& state) {
    const auto pairs = std::span(state).subspan(chosen.size());
    std::ranges::sort(pairs, {}, &Pair::query);
    for (const Pair& pair : pairs) {
      ++found.offsets[pair.query + 1];
      found.rows.push_back(pair.row);
      if (with_distances) found.distances.push_back(pair.distance);
    }
  };
  tour(backend, queries, all_rows(queries), tour_rows(queries, 1024), pack, visit, unpack);
  std::partial_sum(found.offsets.begin(), found.offsets.end(), found.offsets.begin());
  return found;
}

}  // namespace hasten::algorithms
