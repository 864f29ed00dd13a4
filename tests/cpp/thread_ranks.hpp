// Threads that stand in for the ranks of a cluster.
#pragma once

#include <future>

#include "collective/collective.hpp"

namespace hasten::testing {

/// Calls work(communicator) on each rank, and returns the last one's result.
template <class Work>
auto on_ranks(std::vector<std::unique_ptr<Transport>> transports, const Work& work,
              double timeout = 600) {
  const auto run_rank = [&](std::size_t rank) {
    Communicator communicator(std::move(transports[rank]),
                              {std::chrono::duration<double>(timeout)});
    return work(communicator);
  };
  std::vector<std::future<decltype(run_rank(0))>> ranks(transports.size());
  for (std::size_t rank = 0; rank < ranks.size(); ++rank)
    ranks[rank] = std::async(std::launch::async, run_rank, rank);
  for (auto& rank : std::span(ranks).first(ranks.size() - 1)) rank.get();
  return ranks.back().get();
}

template <class Work>
auto on_three_ranks(const Work& work) {
  return on_ranks(thread_transports(3), work);
}

/// The bounds of a rank's blocks. One rank and one block are empty.
inline std::vector<Index> uneven_cuts(int rank, Index rows) {
  return std::vector<std::vector<Index>>{{0, 1, 1, 130}, {130, 130}, {130, 777, rows}}[rank];
}

}  // namespace hasten::testing
