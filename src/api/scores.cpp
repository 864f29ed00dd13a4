#include "algorithms/linear/scores.hpp"

#include "api/checks.hpp"
#include "api/session.hpp"
#include "kernels/linear.hpp"

namespace hasten {
namespace {

void require_model(const ScoringModel& model, const Table& X) {
  const Index count = algorithms::score_count(model);
  require(count > 0 && (count == 1 || !model.is_binary),
          "a model must have a score, and a binary one no more");
  require_size_or_empty(model.offsets, count, "the offsets");
  require_finite(std::ranges::all_of(model.offsets, [](double value) { return value < HUGE_VAL; }));
  if (const auto* linear = std::get_if<LinearScores>(&model.scores)) {
    require_parameter(linear->coefficients, count, X.columns(), "the matrix of coefficients");
    require_threshold(X, linear->threshold);
  } else if (const auto* gaussian = std::get_if<GaussianScores>(&model.scores)) {
    require(!X.is_sparse(), "normal features must be dense");
    require_parameter(gaussian->means, count, X.columns(), "the matrix of means");
    require_parameter(gaussian->variances, count, X.columns(), "the matrix of variances");
  } else {
    const auto& categories = std::get<CategoryScores>(model.scores);
    require_parameter(categories.terms, count, require_categories(X, categories.sizes, count),
                      "the matrix of terms");
  }
}

}  // namespace

void predict(const Context& context, const ScoringModel& model, const Table& X,
             Prediction prediction, const MutableDenseView& out) {
  require_model(model, X);
  const bool has_two = model.is_binary && prediction != Prediction::scores;
  require_shape(out, X.rows(), has_two ? 2 : algorithms::score_count(model), "the output");
  Session session(context);
  const Table input = session.dense_or_sparse_input(X);
  const MutableDenseView output = session.output(out);
  algorithms::for_each_scored(session.backend(), model, input,
                              [&](Range rows, const DenseView& scores, const ScoringModel& rest) {
                                session.backend().linear->predict(
                                    scores, rest, prediction,
                                    output.slice_rows(rows.first, rows.count));
                              });
  session.finish();
}

void classify(const Context& context, const ScoringModel& model, const Table& X,
              const LabelsView& out) {
  require_model(model, X);
  require(out.size == X.rows(), "there must be a label for each row");
  Session session(context);
  const Table input = session.dense_or_sparse_input(X);
  std::int32_t* output = session.output(out);
  algorithms::for_each_scored(session.backend(), model, input,
                              [&](Range rows, const DenseView& scores, const ScoringModel& rest) {
                                session.backend().linear->classify(scores, rest,
                                                                   output + rows.first);
                              });
  session.finish();
}

}  // namespace hasten
