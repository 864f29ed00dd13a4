// Points stay on their ranks, and queries travel round the ring with what has been found for them.
// Distances and limits are reduced ones, and `points.numbers` is filled in.
#pragma once

#include "algorithms/neighbors/parcel.hpp"
#include "kernels/neighbors.hpp"

namespace hasten::algorithms {

/// Takes the chosen rows of X to every rank, this one first, at most `most` at a time. There
/// visit(table, state) may change their state, which pack(chosen) makes and unpack(chosen, state)
/// gets back.
template <class Pack, class Visit, class Unpack>
void tour(Backend& backend, const Table& X, std::span<const Index> rows, Index most,
          const Pack& pack, const Visit& visit, const Unpack& unpack) {
  Communicator& ranks = *backend.context.communicator;
  for (Index left = ranks.allreduce(ceil_div(std::ssize(rows), most), Reduction::maximum); left > 0;
       --left) {
    const auto chosen = rows.first(std::min<Index>(std::ssize(rows), most));
    rows = rows.subspan(chosen.size());
    Parcel parcel(backend, X, chosen);
    auto state = pack(chosen);
    for (int step = 0; step < ranks.size(); ++step) {
      if (step > 0) parcel.pass_on(ranks);
      if (parcel.rows() > 0) visit(parcel.table(backend), state);
      state = ranks.pass_on(std::move(state));
    }
    unpack(chosen, state);
  }
}

/// How many rows to send on a tour at a time, with `state_bytes` each.
inline Index tour_rows(const Table& X, Index state_bytes) {
  constexpr Index bytes = Index{32} << 20;
  return std::max<Index>(bytes / (state_bytes + 8 * (X.is_sparse() ? 128 : X.columns())), 1);
}

/// `found` has room for the rows and the distances.
void nearest_across_ranks(Backend& backend, const PointSet& points, const Table& queries,
                          Index count, Neighbors& found);

Neighbors within_across_ranks(Backend& backend, const PointSet& points, const Table& queries,
                              Doubles limits, bool with_distances);

DensityClusters dbscan_across_ranks(Backend& backend, const PointSet& points, double limit,
                                    double least_weight, Doubles weights);

}  // namespace hasten::algorithms
