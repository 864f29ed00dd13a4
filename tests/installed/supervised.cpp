#include <array>
#include <numeric>
#include <thread>

#include "checks.hpp"

namespace installed {
namespace {

constexpr Index rows = Clouds::rows;

bool is_the_plane(const LinearFit& fit) {
  const Index last = fit.coefficients.rows() - 1;
  return near(fit.coefficients(last, 1), 2, 0.02) && near(fit.intercepts[last], 3, 0.05);
}

void check_classes(const Context& context, const ScoringModel& model, const Clouds& data) {
  std::vector<std::int32_t> labels(rows);
  classify(context, model, data.X.view(), {labels.data(), rows});
  CHECK(labels == data.labels);
}

void linear_models(const Context& context, const Clouds& data) {
  const Block block = data.measured();
  CHECK(is_the_plane(fit_least_squares(context, block, {}).fit));
  CHECK(is_the_plane(fit_elastic_net(context, block, {.l1 = 1e-3}).fit));

  std::vector<Index> order(rows);
  std::iota(order.begin(), order.end(), Index{0});
  const std::array folds{Fold{std::span(order).first(150), std::span(order).last(50)}};
  const std::array strengths{1.0, 1e-3};
  const std::array share{1.0};
  const ElasticNetPathParameters path{.strengths = strengths, .l1_shares = share};
  CHECK(is_the_plane(fit_elastic_net_path(context, block, path).fits.fit));
  CHECK(choose_elastic_net(context, block, folds, path).best == 1);
  CHECK(choose_ridge(context, block, {.penalties = strengths}).best[0] == 1);

  for (const LinearFit& fit : {fit_logistic(context, data.classified(), {}),
                               fit_linear_svm(context, data.classified(), {})}) {
    check_classes(context, {LinearScores{fit.coefficients.view()}, fit.intercepts, true}, data);
  }
  const std::array zero{0.0};
  const std::array tolerance{1e-4};
  const LogisticPathParameters logistic{
      .strengths = strengths, .l1_shares = zero, .tolerances = tolerance};
  CHECK(fit_logistic_paths(context, data.classified(), folds, logistic).scores[0] == 1);
}

void bayes_and_kernels(const Context& context, const Clouds& data) {
  const DenseView X = data.X.view();
  const Block block{.X = X, .labels = data.labels};
  const ClassMoments moments = class_moments(context, block, 2);
  const std::array priors{0.0, 0.0};
  check_classes(context, {GaussianScores{moments.means.view(), moments.variances.view()}, priors},
                data);
  CHECK(class_counts(context, block, 2, 5).counts(1, 0) == 100);

  const SvmParameters parameters{.kernel = {.gamma = 0.1}};
  const SvmFit fit = fit_svc(context, X, data.labels, std::array{1.0, 1.0}, {}, parameters);
  Matrix vectors(std::ssize(fit.support), 3);
  for (Index i = 0; i < vectors.rows(); ++i) vectors.set_row(i, data.X.row(fit.support[i]));
  const SvmModel model{parameters.kernel, vectors.view(),          fit.support,
                       fit.class_sizes,   fit.coefficients.view(), fit.intercepts};
  CHECK(parts_the_clouds(predict_svm(context, X, model, SvmOutput::winners).values()));
  CHECK(near(fit_svr(context, X, data.targets, {}, {.kernel = {KernelKind::linear}}).intercepts[0],
             3, 0.1));
}

void forests(const Context& context, const Clouds& data) {
  const std::array<Index, 1> classes{2};
  const std::array<std::uint32_t, 3> seeds{1, 2, 3};
  std::array<DecisionTree, 3> trees;
  grow_forest(context, data.X.view(), {data.classes, 1, classes},
              {.bins = context.device.is_host() ? 0 : 255}, {rows}, seeds,
              [&](Index number, DecisionTree tree) { trees[number] = std::move(tree); });
  std::array<DecisionTreeView, 3> views;
  for (std::size_t t = 0; t < trees.size(); ++t) views[t] = {trees[t].nodes, trees[t].values};
  Matrix shares(rows, 2);
  average_leaves(context, {views, 2}, data.X.view(), shares.mutable_view());
  for (Index i = 0; i < rows; ++i) CHECK(shares(i, i % 2) > 0.5);
}

Matrix scores_of(const Context& context, const Ensemble& model, const Clouds& data) {
  Matrix scores(rows, 1);
  predict(context, model, data.X.view(), {}, scores.mutable_view());
  return scores;
}

void boosters(const Context& context, const Clouds& data) {
  const LabelledRows all{data.X.view(), data.targets};
  const Ensemble model = fit_boosted_trees(context, {&all, 1}, {}, 50, 0.3);
  const Matrix scores = scores_of(context, model, data);
  for (Index i = 0; i < rows; ++i) CHECK(near(scores(i, 0), data.targets[i], 0.1));

  Matrix shap(rows, 4);
  shap_values(context, model, data.X.view(), {}, shap.mutable_view());
  CHECK(near(std::reduce(shap.row(0).begin(), shap.row(0).end()), scores(0, 0), 1e-4));

  XgboostModel file("reg:squarederror", 3, {static_cast<float>(model.intercepts()[0])});
  file.trees = model;
  const TreeModel served =
      unpack_model(pack_model(read_model(write_xgboost(file, Encoding::ubjson)).model));
  Matrix again(rows, 1);
  predict(context, served, data.X.view(), Rounds{}, false, again.mutable_view());
  CHECK(std::ranges::equal(again.values(), scores.values()));

  // Two ranks, with half of the rows each, grow the same trees.
  auto transports = thread_transports(2);
  std::array<Matrix, 2> found;
  const auto work = [&](int rank) {
    Communicator ranks(std::move(transports[rank]));
    const Index first = rank * rows / 2;
    const LabelledRows half{data.X.view().slice_rows(first, rows / 2),
                            Doubles(data.targets).subspan(first, rows / 2)};
    found[rank] =
        scores_of({}, fit_boosted_trees({.communicator = &ranks}, {&half, 1}, {}, 50, 0.3), data);
  };
  std::thread other(work, 1);
  work(0);
  other.join();
  for (const Matrix& own : found) CHECK(std::ranges::equal(own.values(), scores.values()));
}

}  // namespace

void check_supervised(const Context& context, const Clouds& data) {
  linear_models(context, data);
  bayes_and_kernels(context, data);
  forests(context, data);
  boosters(context, data);
}

}  // namespace installed
