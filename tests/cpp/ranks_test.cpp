// Drivers give the same model however the rows are split into blocks and ranks.
#include "algorithms/kmeans/kmeans.hpp"
#include "algorithms/linear/elastic_net.hpp"
#include "algorithms/linear/least_squares.hpp"
#include "algorithms/linear/logistic.hpp"
#include "algorithms/linear/naive_bayes.hpp"
#include "algorithms/statistics/moments.hpp"
#include "algorithms/statistics/scatter.hpp"
#include "api/session.hpp"
#include "samples.hpp"
#include "thread_ranks.hpp"

namespace hasten::testing {
namespace {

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
  const auto work = [](Backend& backend, Blocks blocks, Index) {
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

TEST(linear_models_do_not_depend_on_the_split) {
  const Matrix values = random_matrix({1000, 6}, 6, 2);
  const auto weights = random_weights(1000, 7);
  Matrix labels(1000, 1);
  for (Index i = 0; i < 1000; ++i)
    labels(i, 0) = std::clamp(std::floor(values(i, 0) - values(i, 1) + std::sin(i) + 1), 0.0, 2.0);
  const std::vector<double> penalty{3};
  const auto work = [&](Backend& backend, Blocks given, Index first) {
    std::vector<Block> blocks(given.begin(), given.end());
    for (Block& block : blocks) {
      block.targets = labels.view().slice_rows(first, block.X.rows());
      first += block.X.rows();
    }
    std::vector<LinearFit> fits{algorithms::fit_elastic_net(backend, blocks, {.l1 = 0.05}).fit};
    for (const LeastSquaresParameters& parameters :
         {LeastSquaresParameters{.penalties = penalty},
          {.positive = true},
          {.solver = LeastSquaresSolver::lsqr, .tolerance = 1e-12},
          {.solver = LeastSquaresSolver::conjugate_gradient, .tolerance = 1e-12}})
      fits.push_back(algorithms::fit_least_squares(backend, blocks, parameters).fit);
    for (const LogisticParameters& parameters :
         {LogisticParameters{.classes = 3},
          {.classes = 3, .solver = LogisticSolver::largest_gradient},
          {.classes = 3, .l1 = 20, .solver = LogisticSolver::relative_step}})
      fits.push_back(algorithms::fit_logistic(backend, blocks, parameters));
    return fits;
  };
  Backend alone = open_backend({});
  const Block whole{values.view(), weights};
  const auto expected = work(alone, {&whole, 1}, 0);
  const auto found = on_uneven_blocks(values, weights, work);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    describe("model " + std::to_string(i));
    check_close(found[i].coefficients, expected[i].coefficients, 1e-9);
    CHECK_NEAR(found[i].intercepts[0], expected[i].intercepts[0], 1e-8);
  }
}

TEST(naive_bayes_does_not_depend_on_the_split) {
  const Matrix values = random_matrix({1000, 4}, 8, 6);
  const auto weights = random_weights(1000, 9);
  std::vector<std::int32_t> labels(1000);
  for (std::int32_t i = 0; i < 1000; ++i) labels[i] = i < 100 ? 2 : i % 2;
  const std::vector<Index> sizes(4, 12);
  const auto work = [&](Communicator& communicator, Index first, Index count) {
    Backend backend = open_backend({.communicator = &communicator});
    const DenseView X = values.view().slice_rows(first, count);
    const Block block{X, slice(weights, first, count), {}, std::span(labels).subspan(first, count)};
    const ClassMoments moments = algorithms::class_moments(backend, block, 3);
    return std::vector{moments.means, moments.variances,
                       algorithms::class_counts(backend, block, 3, 6.5).counts,
                       algorithms::category_counts(backend, block, 3, sizes).counts};
  };
  const auto expected = work(*Context{}.communicator, 0, 1000);
  const auto found = on_three_ranks([&](Communicator& communicator) {
    const std::vector<Index> cuts = uneven_cuts(communicator.rank(), 1000);
    return work(communicator, cuts.front(), cuts.back() - cuts.front());
  });
  for (std::size_t i = 0; i < expected.size(); ++i) check_close(found[i], expected[i], 1e-13);
}

TEST(kmeans_does_not_depend_on_the_split) {
  const Matrix values = random_matrix({1000, 4}, 3);
  Matrix with_empty(values.view().slice_rows(0, 18));
  with_empty(2, 0) = with_empty(5, 0) = 100;
  for (const auto& weights : {std::vector<double>(), random_weights(1000, 4)}) {
    for (const KMeansInit init : {KMeansInit::plus_plus, KMeansInit::random, KMeansInit::given}) {
      std::vector<std::int32_t> labels(1000);
      const auto work = [&](Backend& backend, Blocks blocks, Index first) {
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
