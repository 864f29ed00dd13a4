#include "core/linalg.hpp"
#include "kernels/linear.hpp"
#include "samples.hpp"

namespace hasten::testing {
namespace {

/// The softmax of a row's scores, where a single score is the second of two.
std::vector<double> probabilities_of(std::vector<double> scores) {
  if (scores.size() == 1) scores.insert(scores.begin(), 0);
  const double highest = std::ranges::max(scores);
  for (double& score : scores) score = std::exp(score - highest);
  scale(scores, 1 / sum(scores));
  return scores;
}

struct Problem {
  Matrix values;
  Matrix labels;
  std::vector<double> weights;
  Matrix parameters;
  Matrix direction;
  LossSums sums{};
  Matrix product{};
  std::vector<double> curvatures{};

  Problem(Shape shape, Index scores, bool has_weights)
      : values(random_matrix(shape, 1, 0.5, 0.4)),
        labels(shape.rows, 1),
        weights(random_weights(has_weights ? shape.rows : 0, 2)),
        parameters(random_matrix({scores, shape.columns + 1}, 3)),
        direction(random_matrix({scores, shape.columns + 1}, 4)),
        sums{0, Matrix(scores, shape.columns + 1)},
        product(scores, shape.columns + 1),
        curvatures(shape.rows) {
    scale(parameters.values(), 0.25);
    for (Index i = 0; i < shape.rows; ++i) add_row(i, i * 7 / 3 % std::max<Index>(scores, 2));
  }

  void add_row(Index i, Index label) {
    labels(i, 0) = static_cast<double>(label);
    std::vector<double> x(values.row(i).begin(), values.row(i).end());
    x.push_back(1);
    const Index count = parameters.rows();
    const Index skipped = count == 1 ? 1 : 0;
    std::vector<double> scores(count);
    std::vector<double> moves(count + skipped);
    for (Index k = 0; k < count; ++k) {
      scores[k] = dot(x, parameters.row(k));
      moves[k + skipped] = dot(x, direction.row(k));
    }
    const std::vector<double> p = probabilities_of(scores);
    const double weight = value_or(weights, i, 1);
    sums.loss -= weight * std::log(p[label]);
    for (Index k = 0; k < count; ++k) {
      const double own = p[k + skipped];
      add_scaled(sums.gradient.row(k), x, weight * (own - (k + skipped == label ? 1 : 0)));
      add_scaled(product.row(k), x, weight * own * (moves[k + skipped] - dot(p, moves)));
      curvatures[i] += weight * own * (1 - own) / static_cast<double>(count);
    }
  }
};

void check_moments(const std::vector<Moments>& found, const Problem& problem, double error) {
  const double weight = sum(problem.curvatures);
  const Matrix columns = transposed(problem.values);
  for (Index j = 0; j < columns.rows(); ++j) {
    const double mean = dot(columns.row(j), problem.curvatures) / weight;
    double squares = 0;
    for (Index i = 0; i < columns.columns(); ++i)
      squares += problem.curvatures[i] * std::pow(columns(j, i) - mean, 2);
    CHECK_NEAR(found[j].weight, weight, error * weight);
    CHECK_NEAR(found[j].mean(), mean, error);
    CHECK_NEAR(found[j].squares, squares, error * weight);
  }
}

KERNEL_TEST(log_loss_and_its_derivatives_match_plain_loops) {
  for (const auto& [shape, scores] : {std::pair<Shape, Index>{{1, 1}, 1},
                                      {{1300, 5}, 1},
                                      {{530, 100}, 1},
                                      {{70, 256}, 1},
                                      {{45, 300}, 1},
                                      {{1100, 7}, 3},
                                      {{90, 70}, 19}}) {
    const Problem problem(shape, scores, shape.columns % 2 == 1 && shape.rows > 1);
    const Workspace labels(backend, problem.labels, DType::float32);
    for_each_form_or_csr(backend, problem.values, [&, scores = scores](const Table& X) {
      for (const DType arithmetic : {X.dtype(), DType::float64}) {
        const double error = 10 * error_of(backend, arithmetic);
        const auto rows = backend.linear->logistic_rows({X, problem.weights, labels.view()},
                                                        {scores, arithmetic, true});
        const LossSums found = rows->evaluate(problem.parameters);
        CHECK_NEAR(found.loss, problem.sums.loss, error * problem.sums.loss);
        check_close(found.gradient, problem.sums.gradient, error);
        check_close(rows->hessian_product(problem.direction), problem.product, error);
        check_close(Matrix(as_row(rows->curvatures())), Matrix(as_row(problem.curvatures)), error);
        check_moments(rows->curved_moments(), problem, 10 * error);
      }
    });
  }
}

KERNEL_TEST(log_loss_shows_bad_values_and_bears_huge_scores) {
  for (const Index scores : {1, 3}) {
    Matrix values(2, 1);
    Matrix parameters(scores, 2);
    parameters(0, 0) = 1;
    const Workspace labels(backend, Matrix(2, 1), DType::float32);
    for (const double value : {1e6, double{NAN}, double{INFINITY}}) {
      values(0, 0) = value;
      values(1, 0) = -1e6;
      for_each_form_or_csr(backend, values, [&](const Table& X) {
        const LossSums found =
            backend.linear->logistic_rows({X, {}, labels.view()}, {scores})->evaluate(parameters);
        if (!std::isfinite(value)) return CHECK(!all_finite(found.gradient.values()));
        CHECK_NEAR(found.loss, scores == 1 ? 1e6 : 1e6 + std::log(2), 1e-6);
        CHECK_NEAR(found.gradient(0, 0), 1e6, 1e-6);
      });
    }
  }
}

KERNEL_TEST(predictions_match_plain_loops) {
  for (const Shape shape : {Shape{1, 1}, {700, 1}, {300, 2}, {41, 37}}) {
    Matrix scores = random_matrix(shape, 5);
    scale(scores.values(), 4);
    std::vector<double> offsets = random_weights(shape.columns, 6);
    if (shape.columns > 2) offsets[1] = -HUGE_VAL;
    const ScoringModel model{LinearScores{}, offsets, shape.columns == 1};
    const Index classes = std::max<Index>(shape.columns, 2);
    for (const DType type : {DType::float32, DType::float64}) {
      const Workspace given(backend, scores, type);
      const auto predicted = [&](Prediction prediction, Index columns) {
        const Workspace out(backend, shape.rows, columns);
        backend.linear->predict(given.view(), model, prediction, out.view());
        return out.read();
      };
      const Matrix sums = predicted(Prediction::scores, shape.columns);
      const Matrix probabilities = predicted(Prediction::probabilities, classes);
      const Matrix logarithms = predicted(Prediction::log_probabilities, classes);
      const Workspace words(backend, shape.rows, 1, DType::float32);
      std::vector<std::int32_t> best(shape.rows);
      backend.linear->classify(given.view(), model, static_cast<std::int32_t*>(words.view().data));
      backend.memory->download(words.view().data, best.data(), 4 * shape.rows);
      for (Index i = 0; i < shape.rows; ++i) {
        std::vector<double> own = offsets;
        add_scaled(own, scores.row(i));
        CHECK(std::ranges::equal(own, sums.row(i)));
        const std::vector<double> expected = probabilities_of(own);
        CHECK(best[i] == std::ranges::max_element(expected) - expected.begin());
        for (Index k = 0; k < classes; ++k) {
          CHECK_NEAR(probabilities(i, k), expected[k], 1e-15);
          CHECK_NEAR(std::exp(logarithms(i, k)), expected[k], 1e-15);
        }
      }
    }
  }
}

}  // namespace
}  // namespace hasten::testing
