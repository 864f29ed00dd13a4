// The kernels of survival and of dropout on every backend, each against a plain loop.
#include <numbers>

#include "algorithms/boosting/bins.hpp"
#include "boosting_samples.hpp"

namespace hasten::testing {
namespace {

constexpr Index rows = 4500;

/// Rows whose scores are their margins.
struct Scored {
  Matrix values = random_matrix({rows, 3}, 1);
  std::vector<double> weights = random_weights(rows, 2);
  std::vector<double> margins{};

  Scored() {
    for (Index i = 0; i < rows; ++i) margins.push_back(static_cast<float>(values(i, 0) / 4));
  }

  /// Compares the metric, and the sums of the derivatives and of their sizes.
  void check(Backend& backend, const BoostingParameters& parameters, Doubles labels, Metric metric,
             double loss, std::span<const Derivatives<double>> expected) const {
    const LabelledRows block{values.view(), labels, weights, margins};
    const Bins bins = algorithms::find_bins(backend, {&block, 1}, parameters);
    const TrainingSetup setup{parameters, bins, false, rows};
    Training training = backend.boosting->train({&block, 1}, setup);
    training.scores->reset(std::array{0.0});
    const bool is_cox = parameters.objective.loss == Loss::cox;
    if (is_cox) {
      algorithms::RiskSets sets(backend, {&block, 1});
      CHECK_NEAR(sets.mean_loss(*training.scores, metric.link), loss, 1e-6 * loss);
      sets.derive(*training.scores, *training.gradients);
    } else {
      CHECK_NEAR(training.scores->sum_metric(metric).value(), loss, 1e-6 * loss);
      training.gradients->compute(0, {}, 1);
    }
    training.gradients->draw(0, {});
    const GradientTotals totals = training.gradients->sum(0, {0x1p36, 0x1p36});
    std::array<double, 3> sums{};
    for (Index i = 0; i < rows; ++i) {
      sums[0] += weights[i] * expected[i].gradient;
      sums[1] += weights[i] * expected[i].hessian;
      sums[2] += weights[i] * std::abs(expected[i].gradient);
    }
    for (int k = 0; k < 3; ++k)
      CHECK_NEAR(static_cast<double>(totals[k]) * 0x1p-36, sums[k], 1e-5 * sums[2]);
  }
};

double chance_below(Noise noise, double z) {
  if (noise == Noise::normal) return std::erfc(-z / std::numbers::sqrt2) / 2;
  return noise == Noise::logistic ? 1 / (1 + std::exp(-z)) : -std::expm1(-std::exp(z));
}

double density_at(Noise noise, double z) {
  if (noise == Noise::normal) return std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
  return noise == Noise::logistic ? 1 / (2 + 2 * std::cosh(z)) : std::exp(z - std::exp(z));
}

KERNEL_TEST(failure_times_have_the_derivatives_of_their_likelihood) {
  const Scored sample;
  constexpr double scale = 1.25;
  for (const Noise noise : {Noise::normal, Noise::logistic, Noise::extreme}) {
    std::vector<double> bounds;
    std::vector<Derivatives<double>> expected;
    double total = 0;
    for (Index i = 0; i < rows; ++i) {
      const double time = static_cast<float>(std::exp(sample.values(i, 1) / 2));
      const double lower = i % 4 == 1 ? 0 : time;
      const double upper = i % 4 == 2 ? HUGE_VAL : i % 4 == 0 ? time : 2 * time;
      bounds.insert(bounds.end(), {lower, upper});
      const auto loss = [&](double shift) {
        const auto z = [&](double bound) {
          return (std::log(bound) - sample.margins[i] - shift) / scale;
        };
        return -std::log(lower == upper
                             ? density_at(noise, z(time)) / (scale * time)
                             : chance_below(noise, z(upper)) - chance_below(noise, z(lower)));
      };
      constexpr double step = 1e-3;
      total += sample.weights[i] * loss(0);
      expected.push_back({(loss(step) - loss(-step)) / (2 * step),
                          (loss(step) - 2 * loss(0) + loss(-step)) / (step * step)});
    }
    sample.check(backend, {.objective = {.loss = Loss::aft, .noise = noise, .noise_scale = scale}},
                 bounds, {MetricKind::aft_nloglik}, total, expected);
  }
}

KERNEL_TEST(risk_sets_hold_all_who_lived_as_long) {
  const Scored sample;
  std::vector<double> labels;
  std::vector<double> hazards;
  for (Index i = 0; i < rows; ++i) {
    // One time is shared by more than a block of rows.
    const double time = i % 5 > 1 ? 1 : std::ceil(std::exp(sample.values(i, 1)) * 50) / 64;
    labels.push_back(i % 3 == 0 ? -time : time);
    hazards.push_back(std::exp(sample.margins[i]));
  }
  std::vector<double> risks(rows);
  double loss = 0;
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < rows; ++j)
      risks[i] += std::abs(labels[j]) >= std::abs(labels[i]) ? hazards[j] : 0;
    if (labels[i] > 0) loss += std::log(risks[i] / hazards[i]) / (rows * 2.0 / 3);
  }
  std::vector<Derivatives<double>> expected;
  for (Index i = 0; i < rows; ++i) {
    Derivatives<double> sums{labels[i] > 0 ? -1.0 : 0.0, 0};
    for (Index j = 0; j < rows; ++j) {
      if (labels[j] <= 0 || std::pair(labels[j], j) > std::pair(std::abs(labels[i]), i)) continue;
      const double share = hazards[i] / risks[j];
      sums = {sums.gradient + share, sums.hessian + share * (1 - share)};
    }
    expected.push_back(sums);
  }
  sample.check(backend, {.objective = {.loss = Loss::cox}}, labels,
               {MetricKind::cox_nloglik, Link::exponential}, loss, expected);
}

KERNEL_TEST(reweighing_leaves_no_trace) {
  const Matrix values = random_matrix({1100, 3}, 1, 0, 0.2);
  const std::vector<double> labels(2 * values.rows());
  const BoostingParameters parameters{.objective = {.outputs = 2, .targets = 2}};
  std::vector<Tree> trees;
  trees.reserve(3);
  for (std::int32_t j = 0; j < 3; ++j)
    trees.push_back({.nodes = {{0.25, j, {1, 2}}, {j + 0.125}, {-0.75}}, .output = j / 2});
  const Compressed compressed(values);
  for (const Table& X : {Table(values.view()), compressed.table()}) {
    const LabelledRows block{X, labels};
    const auto scores = backend.boosting->score({&block, 1}, parameters);
    const std::array intercepts{0.5, -3.0};
    scores->reset(intercepts);
    scores->start_sums(std::array{0x1p50F, 0x1p42F});
    const std::vector<Reweighing> steps[] = {{{0, 1, 1}, {0, 0.3F, 0}, {0, 0.7F, 0.5F}},
                                             {{1, 1, 0}, {0.3F, 0.25F, 0.25F}, {0.7F, 1, 1}}};
    for (const std::vector<Reweighing>& weights : steps) {
      scores->reweigh(trees, weights);
      const Workspace out(backend, values.rows(), 2, DType::float32);
      scores->read(Link::identity, out.view());
      const Matrix found = out.read();
      for (Index i = 0; i < values.rows(); ++i) {
        std::array expected = intercepts;
        for (int j = 0; j < 3; ++j)
          expected[j / 2] += weights[j].shown * (values(i, j) < 0.25 ? j + 0.125 : -0.75);
        CHECK(found(i, 0) == expected[0] && found(i, 1) == expected[1]);
      }
    }
  }
}

}  // namespace
}  // namespace hasten::testing
