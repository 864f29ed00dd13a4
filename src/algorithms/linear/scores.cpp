#include "algorithms/linear/scores.hpp"

#include <cmath>
#include <numbers>

#include "algorithms/linear/binarized.hpp"
#include "algorithms/linear/naive_bayes.hpp"
#include "hasten/errors.hpp"
#include "kernels/linear.hpp"

namespace hasten::algorithms {
namespace {

class Scorer {
 public:
  Scorer(Backend& backend, const ScoringModel& model, const Table& X, const ScoresVisitor& visit)
      : backend_(backend), model_(model), X_(X), visit_(visit), count_(score_count(model)) {}

  void operator()(const LinearScores& linear) const {
    const bool is_narrow = X_.dtype() == DType::float32 && linear.coefficients.dtype == X_.dtype();
    const auto score = [&](Range rows, const Table& part) {
      in_chunks(rows.first, part, is_narrow ? DType::float32 : DType::float64,
                [&](const Table& chunk, const MutableDenseView& out) {
                  return backend_.products->project(
                      chunk, {.weights = linear.coefficients.transposed()}, out);
                });
    };
    linear.threshold ? for_each_binarized(backend_, X_, *linear.threshold, score)
                     : score({0, X_.rows()}, X_);
  }

  void operator()(const GaussianScores& gaussian) {
    const Matrix means(gaussian.means);
    Matrix factors(gaussian.variances);
    std::vector<double> offsets = or_zeros(model_.offsets, count_);
    for (Index k = 0; k < count_; ++k) {
      for (double& value : factors.row(k)) {
        offsets[k] -= std::log(2 * std::numbers::pi * value) / 2;
        value = -0.5 / value;
      }
      if (std::isnan(offsets[k])) throw NonFiniteInput();
    }
    model_.offsets = offsets;
    in_chunks(0, X_, DType::float64, [&](const Table& chunk, const MutableDenseView& out) {
      return backend_.linear->weighted_squares(chunk.dense(), means, factors, out);
    });
  }

  void operator()(const CategoryScores& categories) const {
    const std::vector<Index> starts = category_starts(categories.sizes);
    in_chunks(0, X_, DType::float64, [&](const Table& chunk, const MutableDenseView& out) {
      if (!backend_.linear->add_categories(chunk.dense(), categories.terms, starts, out))
        refuse_categories(backend_, chunk.dense());
      return true;
    });
  }

 private:
  /// score(chunk, out) returns whether all was finite.
  template <class Score>
  void in_chunks(Index first, const Table& part, DType dtype, const Score& score) const {
    const Chunks chunks = workspace_chunks(backend_, part.rows(), count_);
    const Workspace room(backend_, chunks.step, count_, dtype);
    for (Index i = 0; i < chunks.count(); ++i) {
      const Range rows = chunks[i];
      const MutableDenseView scores = room.view().slice_rows(0, rows.count);
      if (!score(part.slice_rows(rows.first, rows.count), scores)) throw NonFiniteInput();
      visit_({first + rows.first, rows.count}, scores, model_);
    }
  }

  Backend& backend_;
  ScoringModel model_;
  const Table& X_;
  const ScoresVisitor& visit_;
  Index count_;
};

}  // namespace

Index score_count(const ScoringModel& model) {
  if (const auto* linear = std::get_if<LinearScores>(&model.scores))
    return linear->coefficients.rows;
  if (const auto* gaussian = std::get_if<GaussianScores>(&model.scores))
    return gaussian->means.rows;
  return std::get<CategoryScores>(model.scores).terms.rows;
}

void for_each_scored(Backend& backend, const ScoringModel& model, const Table& X,
                     const ScoresVisitor& visit) {
  std::visit(Scorer(backend, model, X, visit), model.scores);
}

}  // namespace hasten::algorithms
