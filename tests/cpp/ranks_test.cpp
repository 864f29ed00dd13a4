// Drivers give the same model however the rows are split into blocks and ranks.
#include <barrier>
#include <future>

#include "algorithms/kmeans/kmeans.hpp"
#include "algorithms/statistics/moments.hpp"
#include "algorithms/statistics/scatter.hpp"
#include "api/session.hpp"
#include "collective/collective.hpp"
#include "samples.hpp"

namespace hasten::testing {
namespace {

using algorithms::Block;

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

  void allreduce(std::span<double> values, Reduction reduction) override {
    const auto all =
        gather_from_ranks({.communicator = this}, std::vector(values.begin(), values.end()));
    for (std::size_t i = 0; i < all.size(); ++i) {
      double& value = values[i % values.size()];
      if (i < values.size())
        value = all[i];
      else if (reduction == Reduction::sum)
        value += all[i];
      else
        value = reduction == Reduction::minimum ? std::min(value, all[i]) : std::max(value, all[i]);
    }
  }

  void broadcast(std::span<std::byte> bytes, int root) override {
    std::ranges::copy(allgather(rank_ == root ? bytes : bytes.first(0)), bytes.begin());
  }

 private:
  Meeting& meeting_;
  int rank_;
};

/// Runs `work` on three ranks with uneven blocks, one rank and one block of which are empty.
template <class Work>
auto on_three_ranks(const Matrix& values, Doubles weights, const Work& work) {
  const std::vector<std::vector<Index>> cuts{{0, 1, 1, 130}, {130, 130}, {130, 777, values.rows()}};
  Meeting meeting{std::barrier<>(3), std::vector<std::span<const std::byte>>(3)};
  const auto run_rank = [&](int rank) {
    ThreadRank communicator(meeting, rank);
    Backend backend = open_backend({.communicator = &communicator});
    std::vector<Block> blocks;
    for (std::size_t i = 1; i < cuts[rank].size(); ++i) {
      const Index first = cuts[rank][i - 1];
      const Index count = cuts[rank][i] - first;
      blocks.push_back({values.view().slice_rows(first, count), slice(weights, first, count)});
    }
    return work(backend, blocks, cuts[rank].front());
  };
  std::future<decltype(run_rank(0))> others[] = {std::async(std::launch::async, run_rank, 0),
                                                 std::async(std::launch::async, run_rank, 1)};
  auto last = run_rank(2);
  for (auto& other : others) other.get();
  return last;
}

TEST(statistics_do_not_depend_on_the_split) {
  const Matrix values = random_matrix({1000, 6}, 1, 1e4);
  const auto weights = random_weights(1000, 2);
  const auto work = [](Backend& backend, algorithms::Blocks blocks, Index) {
    return std::pair(algorithms::column_moments(backend, blocks),
                     algorithms::scatter(backend, blocks, DType::float64));
  };
  Backend alone = open_backend({});
  const Block whole{values.view(), weights};
  const auto expected = work(alone, {&whole, 1}, 0);
  const auto found = on_three_ranks(values, weights, work);
  for (Index i = 0; i < 6; ++i) {
    CHECK_NEAR(found.first[i].mean(), expected.first[i].mean(), 1e-11);
    CHECK_NEAR(found.first[i].squares, expected.first[i].squares, 1e-9);
    for (Index j = 0; j < 6; ++j)
      CHECK_NEAR(found.second.matrix(i, j), expected.second.matrix(i, j), 1e-9);
  }
}

TEST(kmeans_does_not_depend_on_the_split) {
  const Matrix values = random_matrix({1000, 4}, 3);
  Matrix with_empty(values.view().slice_rows(0, 18));
  with_empty(2, 0) = with_empty(5, 0) = 100;
  for (const auto& weights : {std::vector<double>(), random_weights(1000, 4)}) {
    for (const KMeansInit init : {KMeansInit::plus_plus, KMeansInit::random, KMeansInit::given}) {
      std::vector<std::int32_t> labels(1000);
      const auto work = [&](Backend& backend, algorithms::Blocks blocks, Index first) {
        Index rows = 0;
        for (const Block& block : blocks) rows += block.X.rows();
        RandomState random(5);
        const KMeansParameters parameters{
            .clusters = 9, .init = init, .runs = 2, .initial_centers = with_empty.view()};
        return algorithms::fit_kmeans(backend, blocks, parameters, random,
                                      std::span(labels).subspan(first, rows));
      };
      Backend alone = open_backend({});
      const Block whole{values.view(), weights};
      const KMeansResult expected = work(alone, {&whole, 1}, 0);
      const auto expected_labels = std::exchange(labels, std::vector<std::int32_t>(1000));
      const KMeansResult found = on_three_ranks(values, weights, work);
      CHECK(labels == expected_labels && found.iterations == expected.iterations);
      CHECK_NEAR(found.inertia, expected.inertia, 1e-9);
    }
  }
}

}  // namespace
}  // namespace hasten::testing
