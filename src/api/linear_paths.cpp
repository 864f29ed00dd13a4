#include "hasten/linear_paths.hpp"

#include "algorithms/linear/elastic_net_path.hpp"
#include "algorithms/linear/logistic_path.hpp"
#include "algorithms/linear/ridge_choice.hpp"
#include "api/linear_input.hpp"
#include "core/sparse.hpp"

namespace hasten {
namespace {

void require_rows(std::span<const Index> rows, Index count, Doubles weights) {
  require(std::ranges::all_of(rows, [&](Index i) { return i >= 0 && i < count; }),
          "a fold names a row that does not exist");
  require(std::ranges::any_of(rows, [&](Index i) { return value_or(weights, i, 1) > 0; }),
          "both sets of a fold must have rows with weight");
}

void require_folds(std::span<const Fold> folds, const Block& block, Doubles held_out_weights) {
  require(!folds.empty(), "there must be a fold");
  for (const Fold& fold : folds) {
    require_rows(fold.train, block.X.rows(), block.weights);
    require_rows(fold.test, block.X.rows(), held_out_weights);
  }
}

void require_penalties(Doubles penalties) {
  require(!penalties.empty() && std::ranges::all_of(penalties, is_amount),
          "there must be penalties, which are finite and not negative");
}

void require_l1_shares(Doubles shares) {
  require(!shares.empty() &&
              std::ranges::all_of(shares, [](double share) { return share >= 0 && share <= 1; }),
          "there must be shares of L1, from zero to one");
}

void require_paths(const ElasticNetPathParameters& parameters, Index folds, Index last_fits) {
  require_penalties(parameters.strengths);
  require_l1_shares(parameters.l1_shares);
  require(!parameters.are_relative || std::ranges::min(parameters.l1_shares) > 0,
          "without an L1 penalty, strengths cannot be relative");
  require(parameters.tolerance >= 0 && parameters.iteration_limit > 0,
          "the tolerance must not be negative, and there must be an iteration");
  const Index fits =
      std::ssize(parameters.strengths) * std::ssize(parameters.l1_shares) * folds + last_fits;
  require(parameters.seeds.empty() || std::ssize(parameters.seeds) == fits,
          "there must be a seed for each fit, or none");
}

/// Calls run(block, columns), where the block's X has a row for each sample.
template <class Run>
auto with_rows(Session& session, const Block& block, bool is_transposed, const Run& run) {
  if (!is_transposed) return run(examples_of(session, block).front(), nullptr);
  const Block placed = transposed_examples_of(session, block);
  const Transposed rows(session.backend().context, placed.X.sparse());
  return run(Block{rows.view(), placed.weights, placed.targets}, &placed.X.sparse());
}

}  // namespace

ElasticNetPath fit_elastic_net_path(const Context& context, const Block& block,
                                    const ElasticNetPathParameters& parameters,
                                    const PathHints& hints, bool is_transposed) {
  const Index targets = block.targets.columns;
  const Index width = is_transposed ? block.X.rows() : block.X.columns();
  require_paths(parameters, 1, 0);
  require(targets <= 1 || !parameters.positive, "only one target can have positive coefficients");
  require_start(hints.start, targets, width);
  require_start(hints.gram, width, width, "the Gram matrix");
  require_start(hints.correlations, targets, width, "the matrix of correlations");
  SharedSession shared(context, block);
  ElasticNetPath result = with_rows(shared.session(), block, is_transposed,
                                    [&](const Block& placed, const CsrView* columns) {
                                      return algorithms::fit_elastic_net_path(
                                          shared.backend(), placed, columns, parameters, hints);
                                    });
  require_solution(result.fits.fit);
  return result;
}

ElasticNetChoice choose_elastic_net(const Context& context, const Block& block,
                                    std::span<const Fold> folds,
                                    const ElasticNetPathParameters& parameters,
                                    bool is_transposed) {
  require(block.targets.columns == 1, "there must be one target");
  require_paths(parameters, std::ssize(folds), 1);
  SharedSession shared(context, block);
  ElasticNetChoice result = with_rows(
      shared.session(), block, is_transposed, [&](const Block& placed, const CsrView* columns) {
        require_folds(folds, placed, placed.weights);
        return algorithms::choose_elastic_net(shared.backend(), placed, columns, folds, parameters);
      });
  require_finite(all_finite(result.errors.values()));
  require_solution(result.fits.fit);
  return result;
}

RidgeChoice choose_ridge(const Context& context, const Block& block,
                         const LeaveOneOutParameters& parameters) {
  require_penalties(parameters.penalties);
  require(std::ranges::min(parameters.penalties) > 0, "the penalties must be positive");
  SharedSession shared(context, block);
  const Block placed = examples_of(shared.session(), block).front();
  RidgeChoice result = algorithms::choose_ridge(shared.backend(), placed, parameters);
  require_solution(result.fit);
  return result;
}

Matrix score_ridge_folds(const Context& context, const Block& block, std::span<const Fold> folds,
                         Doubles penalties, bool fits_intercept) {
  require_penalties(penalties);
  SharedSession shared(context, block);
  const Block placed = examples_of(shared.session(), block).front();
  require_folds(folds, placed, placed.weights);
  return algorithms::score_ridge_folds(shared.backend(), placed, folds, penalties, fits_intercept);
}

LogisticPaths fit_logistic_paths(const Context& context, const Block& block,
                                 std::span<const Fold> folds,
                                 const LogisticPathParameters& parameters) {
  require_penalties(parameters.strengths);
  require_l1_shares(parameters.l1_shares);
  LogisticParameters strongest = parameters.fit;
  strongest.l1 = std::ranges::max(parameters.strengths) * std::ranges::max(parameters.l1_shares);
  require_logistic(block, strongest);
  require_size(parameters.tolerances, std::ssize(folds), "the list of tolerances");
  require(std::ranges::all_of(parameters.tolerances, is_amount),
          "the tolerances must be finite, and not negative");
  require_weights(parameters.score_weights, block.X.rows());
  require_positive_weights({block.X, parameters.score_weights});
  SharedSession shared(context, block);
  Backend& backend = shared.backend();
  const Block placed =
      examples_of(shared.session(), block, &Session::dense_or_sparse_input).front();
  require_folds(folds, placed, parameters.score_weights);
  require_classes(backend, placed, parameters.fit.classes);
  // The folds need not reach every row. A sparse table is on the host, whatever the backend.
  require_finite(
      placed.X.is_sparse()
          ? open_backend({.threads = context.threads}).statistics->all_finite(placed.X, false)
          : backend.statistics->all_finite(placed.X, false));
  LogisticPaths result = algorithms::fit_logistic_paths(backend, placed, folds, parameters);
  require_finite(all_finite(result.parameters.values()));
  return result;
}

}  // namespace hasten
