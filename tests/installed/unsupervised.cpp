#include <algorithm>
#include <array>

#include "checks.hpp"

namespace installed {
namespace {

constexpr Index rows = Clouds::rows;

void statistics(const Context& context, const DenseView& X) {
  const Summary summary = summarize(context, Block{X});
  CHECK(near(summary.mean[0], 5, 0.2));
  CHECK(near(covariance(context, Block{X}).covariance(0, 0), summary.variance[0], 1e-9));
  CHECK(quantiles(context, X, std::array{1.0})(0, 0) == summary.maximum[0]);
  Matrix out(rows, 3);
  scale_columns(context, X, {.subtract = summary.mean}, out.mutable_view());
  CHECK(near(summarize(context, Block{out.view()}).mean[0], 0, 1e-12));
  normalize_rows(context, X, Norm::l2, out.mutable_view());
  CHECK(near(std::hypot(out(7, 0), out(7, 1), out(7, 2)), 1, 1e-12));
}

void decompositions(const Context& context, const DenseView& X) {
  RandomState random;
  for (const PcaSolver solver :
       {PcaSolver::full, PcaSolver::covariance, PcaSolver::lanczos, PcaSolver::randomized}) {
    const PcaModel model = fit_pca(context, Block{X}, {.solver = solver, .components = 1}, random);
    CHECK(near(model.components(0, 0), 1, 0.01));
  }
  CHECK(near(update_pca(context, X, {}, 2, 50).components(0, 0), 1, 0.01));
  const PcaParameters leading{.solver = PcaSolver::randomized, .components = 1};
  CHECK(near(fit_truncated_svd(context, X, leading, random, {}).components(0, 0), 1, 0.01));
}

void clusters(const Context& context, const DenseView& X) {
  RandomState random;
  std::vector<std::int32_t> labels(rows);
  const LabelsView out{labels.data(), rows};
  const KMeansResult means = fit_kmeans(context, Block{X}, {.clusters = 2}, random, out);
  CHECK(parts_the_clouds(labels));
  CHECK(near(inertia(context, X, {}, means.centers.view()), means.inertia, 1e-6));

  std::array<double, 6> centers{};
  std::array<double, 2> counts{};
  MiniBatchModel batches{centers, counts};
  std::ranges::fill(labels, 0);
  fit_mini_batches(context, X, {}, {.seeding_rows = 100, .batch_rows = 50}, random, batches, out);
  CHECK(parts_the_clouds(labels));

  const Mixture mixture = fit_mixture(context, X, {.components = 2}, random).model;
  std::ranges::fill(labels, 0);
  mixture_labels(
      context,
      {CovarianceType::full, mixture.weights, mixture.means.view(), mixture.factors.view()}, X,
      out);
  CHECK(parts_the_clouds(labels));

  CHECK(parts_the_clouds(dbscan(context, {X}, 3, 5).labels));
  CHECK(parts_the_clouds(hdbscan(context, {X}, {}, {.least_size = 50}).labels));
}

void neighbours(const Context& context, const DenseView& X) {
  Matrix distances(rows, rows);
  pairwise_distances(context, X, std::nullopt, {}, distances.mutable_view());
  const Neighbors found = nearest_neighbors(context, {X}, std::nullopt, 1);
  CHECK(near(found.distances[0], distances(0, found.rows[0]), 1e-9));
  CHECK(radius_neighbors(context, {X}, X, std::array{100.0}, Listing::by_row).offsets[1] == rows);

  RandomState random;
  Matrix start(rows, 2);
  for (double& place : start.values()) place = 1e-4 * random.normal();
  const Descended embedded = fit_tsne(context, {X}, start.view(), {.iterations = 400});
  CHECK(embedded.last.iteration == 399 && embedded.last.divergence < 1);
  const Neighbors beside = nearest_neighbors(context, {embedded.places.view()}, std::nullopt, 1);
  for (Index i = 0; i < rows; ++i) CHECK(beside.rows[i] % 2 == i % 2);
}

void outliers(const Context& context, Matrix X) {
  constexpr Index stray = 17;
  X(stray, 1) = 30;
  const auto highest = [](const std::vector<double>& scores) {
    return std::ranges::max_element(scores) - scores.begin();
  };
  const Neighbors found = nearest_neighbors(context, {X.view()}, std::nullopt, 5);
  const DenseView distances = row_major(found.distances.data(), rows, 5);
  CHECK(highest(local_outliers(context, found.rows, distances, distances.slice_columns(4, 1), {})
                    .factors) == stray);

  std::vector<std::uint32_t> seeds(100);
  std::ranges::generate(seeds, [random = RandomState()]() mutable { return random.next_word(); });
  for (const Index features : {2, 3}) {
    const IsolationSampling sampling{.rows = rows, .features = features};
    const auto forest = grow_isolation_forest(context, X.view(), {}, sampling, 8, seeds);
    std::vector<double> scores = isolation_scores(context, forest, sampling, X.view());
    CHECK(highest(scores) == stray && scores[stray] > 0.6);
    std::ranges::sort(scores);
    CHECK(near(scores[rows / 2], 0.45, 0.05));
  }

  const SvmFit bound = fit_one_class(context, X.view(), {}, {.nu = 0.1});
  CHECK(std::ranges::count(bound.support, stray) == 1);
}

}  // namespace

void check_unsupervised(const Context& context, const Clouds& data) {
  statistics(context, data.X.view());
  decompositions(context, data.X.view());
  clusters(context, data.X.view());
  neighbours(context, data.X.view());
  outliers(context, data.X);
}

}  // namespace installed
