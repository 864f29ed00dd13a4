// Threads that stand in for the ranks of a cluster.
#pragma once

#include <barrier>
#include <future>

#include "collective/collective.hpp"

namespace hasten::testing {

struct Meeting {
  std::barrier<> barrier;
  std::vector<std::span<const std::byte>> offers;
};

class ThreadRank final : public Communicator {
 public:
  ThreadRank(Meeting& meeting, int rank) : meeting_(meeting), rank_(rank) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(meeting_.offers.size()); }

  std::vector<std::byte> allgather(std::span<const std::byte> bytes) override {
    meeting_.offers[rank_] = bytes;
    meeting_.barrier.arrive_and_wait();
    std::vector<std::byte> all;
    for (const auto& offer : meeting_.offers) all.insert(all.end(), offer.begin(), offer.end());
    meeting_.barrier.arrive_and_wait();
    return all;
  }

  void allreduce(std::span<double> values, Reduction how) override { reduce(values, how); }
  void allreduce(std::span<std::int64_t> values, Reduction how) override { reduce(values, how); }

  void broadcast(std::span<std::byte> bytes, int root) override {
    std::ranges::copy(allgather(rank_ == root ? bytes : bytes.first(0)), bytes.begin());
  }

 private:
  template <class T>
  void reduce(std::span<T> values, Reduction reduction) {
    const auto all =
        gather_from_ranks({.communicator = this}, std::vector(values.begin(), values.end()));
    for (std::size_t i = 0; i < all.size(); ++i) {
      T& value = values[i % values.size()];
      if (i < values.size())
        value = all[i];
      else if (reduction == Reduction::sum)
        value += all[i];
      else
        value = reduction == Reduction::minimum ? std::min(value, all[i]) : std::max(value, all[i]);
    }
  }

  Meeting& meeting_;
  int rank_;
};

/// Calls work(communicator) on each of three ranks, and returns the last one's result.
template <class Work>
auto on_three_ranks(const Work& work) {
  Meeting meeting{std::barrier<>(3), std::vector<std::span<const std::byte>>(3)};
  const auto run_rank = [&](int rank) {
    ThreadRank communicator(meeting, rank);
    return work(communicator);
  };
  std::future<decltype(run_rank(0))> others[] = {std::async(std::launch::async, run_rank, 0),
                                                 std::async(std::launch::async, run_rank, 1)};
  auto last = run_rank(2);
  for (auto& other : others) other.get();
  return last;
}

/// The bounds of a rank's blocks. One rank and one block are empty.
inline std::vector<Index> uneven_cuts(int rank, Index rows) {
  return std::vector<std::vector<Index>>{{0, 1, 1, 130}, {130, 130}, {130, 777, rows}}[rank];
}

}  // namespace hasten::testing
