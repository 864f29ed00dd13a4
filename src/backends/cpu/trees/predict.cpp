#include "backends/cpu/trees/predict.hpp"

#include "backends/cpu/boosting/routines.hpp"
#include "backends/cpu/trees/scorer.hpp"
#include "kernels/trees/response.hpp"

namespace hasten::cpu {
namespace {

/// Calls visit(scorer, rows, scratch) for runs of rows that the scorer has loaded.
template <class Key, class Visit>
void for_each_run(const Machine& machine, const Ensemble& model, const FlatForest<Key>& forest,
                  Range trees, const Table& X, const Visit& visit) {
  struct Worker {
    Scorer<Key> scorer;
    std::vector<double> scratch;
    Worker(const Machine& machine, const Ensemble& model, const FlatForest<Key>& forest)
        : scorer(machine, model, forest) {}
  };
  const auto run = [&](Worker& own, Range rows) {
    const Table part = X.slice_rows(rows.first, rows.count);
    require_accepted(model.input(), part);
    own.scorer.load(part);
    visit(own.scorer, rows, own.scratch);
  };
  if (X.rows() == 1) {
    Worker own(machine, model, forest);
    return run(own, {0, 1});
  }
  // So many outputs would take too much room for whole blocks.
  constexpr Index most_outputs = Index{1} << 12;
  Chunks runs = Walker<Key>::runs(forest, X);
  if (model.outputs() > most_outputs) runs.step = std::min(runs.step, Scorer<Key>::few_rows);
  if (X.rows() > Scorer<Key>::few_rows) slices_of(model, forest);
  PerWorker<std::unique_ptr<Worker>> workers(machine.context);
  const Chunks tasks = chunks_by_cost(X.rows(), 4 + forest.steps(trees) / 2, runs.step);
  parallel_for(machine.context, tasks, [&](Range task, int worker) {
    if (!workers[worker]) workers[worker] = std::make_unique<Worker>(machine, model, forest);
    for (Index first = task.first; first < task.end(); first += runs.step)
      run(*workers[worker], {first, std::min(runs.step, task.end() - first)});
  });
}

/// `values` has the sums, output after output.
void finish(const Machine& machine, const Scoring& scoring, double* values, Index outputs,
            Index count) {
  const bool is_scaled =
      !scoring.divisors.empty() || scoring.scale != 1 || !scoring.offsets.empty();
  for (Index k = 0; is_scaled && k < outputs; ++k) {
    const double divisor = value_or(scoring.divisors, k, 1);
    const double offset = value_or(scoring.offsets, k, 0);
    for (double& value : std::span(values + k * count, count))
      value = value / divisor * scoring.scale + offset;
  }
  // The commonest two have vector code.
  if (scoring.response == Response::sigmoid) {
    for (double& value : std::span(values, outputs * count)) value *= scoring.slope;
    machine.routines.losses.apply_link(Link::sigmoid, values, outputs, count);
  } else if (scoring.response == Response::softmax && scoring.group == 0) {
    machine.routines.losses.apply_link(Link::softmax, values, outputs, count);
  } else if (scoring.response != Response::identity) {
    for (Index i = 0; i < count; ++i)
      RowScores<double>{values + i, count, outputs}.respond(scoring.response, scoring.slope,
                                                            scoring.group);
  }
}

template <class T, class Key>
void predict_as(const Machine& machine, const Ensemble& model, const FlatForest<Key>& forest,
                Range trees, const Table& X, const Scoring& scoring, const MutableDenseView& out) {
  const Index outputs = model.outputs();
  for_each_run(machine, model, forest, trees, X,
               [&](Scorer<Key>& scorer, Range rows, std::vector<double>& scratch) {
                 const Index stride = rows.count > Scorer<Key>::few_rows ? sliced_rows : rows.count;
                 scratch.resize(2 * outputs * stride);
                 double* values = scratch.data();
                 T* scores = new (values + outputs * stride) T[outputs * stride]();
                 for (Index k = 0; k < outputs; ++k) {
                   for (Index i = 0; i < rows.count; ++i)
                     scores[k * stride + i] = static_cast<T>(value_or(
                         scoring.margins, (rows.first + i) * outputs + k, model.intercepts()[k]));
                 }
                 scorer.add_trees(trees, scores, stride);
                 for (Index k = 0; k < outputs; ++k)
                   std::copy_n(scores + k * stride, rows.count, values + k * rows.count);
                 finish(machine, scoring, values, outputs, rows.count);
                 copy_on_host(column_major(values, rows.count, out.columns),
                              out.slice_rows(rows.first, rows.count));
               });
}

}  // namespace

void predict(const Machine& machine, const Ensemble& model, Range trees, const Table& X,
             const Scoring& scoring, const MutableDenseView& out) {
  with_flat_forest(model, X.dtype(), [&](const auto& forest) {
    with_type(score_type(model.rules()),
              [&]<class T>(T) { predict_as<T>(machine, model, forest, trees, X, scoring, out); });
  });
}

void predict_leaves(const Machine& machine, const Ensemble& model, Range trees, const Table& X,
                    std::int32_t* out) {
  with_flat_forest(model, X.dtype(), [&](const auto& forest) {
    for_each_run(machine, model, forest, trees, X, [&](auto& scorer, Range rows, auto&) {
      scorer.number_leaves(trees, out + rows.first * trees.count);
    });
  });
}

}  // namespace hasten::cpu
