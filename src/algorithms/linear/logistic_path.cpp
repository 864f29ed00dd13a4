#include "algorithms/linear/logistic_path.hpp"

#include <cmath>

#include "algorithms/linear/chosen_rows.hpp"
#include "algorithms/linear/design.hpp"
#include "algorithms/linear/folds.hpp"
#include "algorithms/linear/lbfgs.hpp"
#include "algorithms/linear/logistic.hpp"
#include "algorithms/linear/newton.hpp"
#include "core/linalg.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

/// The rows under other weights, less the long runs of those that have none.
std::vector<Block> weighted_runs(const Block& block, Doubles weights) {
  const Index rows = block.X.rows();
  const Index long_run = std::max<Index>(rows / 16, 512);
  std::vector<Block> runs;
  for (Index first = 0, next = 0; first < rows; first = next) {
    Index end = first;
    for (next = first; next < rows && !(weights[next] > 0 && next - end >= long_run); ++next)
      end = weights[next] > 0 ? next + 1 : end;
    if (end == first) continue;
    runs.push_back({block.X.slice_rows(first, end - first), weights.subspan(first, end - first),
                    block.targets.slice_rows(first, end - first)});
  }
  return runs;
}

/// A single score is that of the second of two classes.
double score_of(HeldOutScore kind, Doubles scores, Index label) {
  const Index best = std::ranges::max_element(scores) - scores.begin();
  if (kind == HeldOutScore::accuracy)
    return label == (scores.size() == 1 ? Index{scores[0] > 0} : best) ? 1 : 0;
  double probability = 0;
  if (scores.size() == 1) {
    const double second = 1 / (1 + std::exp(-scores[0]));
    probability = label == 1 ? second : 1 - second;
  } else {
    double total = 0;
    for (const double score : scores) total += std::exp(score - scores[best]);
    probability = std::exp(scores[label] - scores[best]) / total;
  }
  return std::log(std::clamp(probability, 0x1p-52, 1 - 0x1p-52));
}

/// One product serves all the models, which have a row for each score.
void add_held_out_scores(Backend& backend, Blocks held_out, const DenseView& models,
                         HeldOutScore kind, std::span<double> totals) {
  const Index columns = models.columns - 1;
  const Index scores = models.rows / std::ssize(totals);
  const Matrix intercepts(models.slice_columns(columns, 1));
  const double weight = total_weight(backend.context, held_out);
  for (const Block& whole : pass_over(held_out)) {
    const Matrix labels = read_all(backend, whole.targets);
    const Chunks chunks = workspace_chunks(backend, whole.X.rows(), 2 * models.rows);
    for (Index c = 0; c < chunks.count(); ++c) {
      const Range rows = chunks[c];
      const Block part{whole.X.slice_rows(rows.first, rows.count)};
      const Matrix products = Design(backend, part, std::vector<double>(columns))
                                  .times(models.slice_columns(0, columns));
      if (!all_finite(products.values())) throw NonFiniteInput();
      std::vector<double> own(scores);
      for (Index m = 0; m < std::ssize(totals); ++m) {
        for (Index i = 0; i < rows.count; ++i) {
          for (Index k = 0; k < scores; ++k)
            own[k] = products(m * scores + k, i) + intercepts(m * scores + k, 0);
          totals[m] += value_or(whole.weights, rows.first + i, 1) *
                       score_of(kind, own, static_cast<Index>(labels(rows.first + i, 0)));
        }
      }
    }
  }
  for (double& total : totals) total /= weight;
}

/// Its fits are those from `first` on.
void follow_path(Backend& backend, Blocks train, LogisticParameters fit, Doubles strengths,
                 double l1_share, Index first, LogisticPaths& result) {
  const LogisticSetup setup = logistic_setup(backend.context, train, fit);
  fit.l1 = fit.l2 = 0;
  LogLoss loss(backend, train, fit, setup);
  const Iterate origin = finite_start(loss, Matrix(setup.scores, loss.columns() + 1));
  Minimum found{origin};
  for (Index a = 0; a < std::ssize(strengths); ++a) {
    loss.add_penalty(found.point, -1);
    fit.l1 = strengths[a] * l1_share;
    fit.l2 = strengths[a] * (1 - l1_share);
    loss.add_penalty(found.point, 1);
    found = fit.solver == LogisticSolver::lbfgs
                ? minimize_by_lbfgs(loss, std::move(found.point), fit)
                : minimize_by_newton(loss, loss.evaluate(std::move(found.point.parameters)), fit,
                                     &origin);
    result.parameters.set_row(first + a, levelled(found.point.parameters, fit).values());
    result.iterations[first + a] = found.iterations;
    result.stops[first + a] = found.stop;
  }
}

}  // namespace

LogisticPaths fit_logistic_paths(Backend& backend, const Block& block, std::span<const Fold> folds,
                                 const LogisticPathParameters& parameters) {
  const Index length = std::ssize(parameters.strengths);
  const Index shares = std::ssize(parameters.l1_shares);
  const Index fits = std::ssize(folds) * shares * length;
  const Index scores = logistic_setup(backend.context, block, parameters.fit).scores;
  const Index width = block.X.columns() + 1;
  LogisticPaths result{Matrix(fits, scores * width), std::vector<Index>(fits),
                       std::vector<Stop>(fits), std::vector<double>(fits)};
  for_each_fit(backend, std::ssize(folds) * shares, [&](Index path) {
    const Fold& fold = folds[path / shares];
    LogisticParameters fit = parameters.fit;
    fit.tolerance = parameters.tolerances[path / shares];
    fit.on_iteration = {};
    const std::vector<double> weights = weights_within(block, fold.train);
    const double l1_share = parameters.l1_shares[path % shares];
    // Only in one block can Newton's method work on a copy of the few columns that L1 leaves.
    const auto train = l1_share > 0 ? std::vector{Block{block.X, weights, block.targets}}
                                    : weighted_runs(block, weights);
    follow_path(backend, train, fit, parameters.strengths, l1_share, path * length, result);
    if (parameters.score == HeldOutScore::none) return;
    const ChosenRows held_out(backend, block, parameters.score_weights, fold.test);
    add_held_out_scores(backend, held_out.blocks(),
                        row_major(&result.parameters(path * length, 0), length * scores, width),
                        parameters.score, std::span(result.scores).subspan(path * length, length));
  });
  return result;
}

}  // namespace hasten::algorithms
