// Drivers give the same model however the rows are split into blocks and ranks.
#include "algorithms/kmeans/kmeans.hpp"
#include "algorithms/statistics/moments.hpp"
#include "algorithms/statistics/scatter.hpp"
#include "api/session.hpp"
#include "samples.hpp"
#include "thread_ranks.hpp"

namespace hasten::testing {
namespace {

using algorithms::Block;

template <class Work>
auto on_uneven_blocks(const Matrix& values, Doubles weights, const Work& work) {
  return on_three_ranks([&](Communicator& communicator) {
    const std::vector<Index> cuts = uneven_cuts(communicator.rank(), values.rows());
    Backend backend = open_backend({.communicator = &communicator});
    std::vector<Block> blocks;
    for (std::size_t i = 1; i < cuts.size(); ++i) {
      const Index count = cuts[i] - cuts[i - 1];
      blocks.push_back(
          {values.view().slice_rows(cuts[i - 1], count), slice(weights, cuts[i - 1], count)});
    }
    return work(backend, blocks, cuts.front());
  });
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
  const auto found = on_uneven_blocks(values, weights, work);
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
      const KMeansResult found = on_uneven_blocks(values, weights, work);
      CHECK(labels == expected_labels && found.iterations == expected.iterations);
      CHECK_NEAR(found.inertia, expected.inertia, 1e-9);
    }
  }
}

}  // namespace
}  // namespace hasten::testing
