#include "backends/cpu/boosting/scores.hpp"

#include "backends/cpu/boosting/ranking.hpp"
#include "backends/cpu/trees/walk.hpp"
#include "kernels/boosting/leaf_changes.hpp"

namespace hasten::cpu {
namespace {

/// Calls visit(walker, rows) in parallel, for runs of all blocks' rows that the walker has loaded.
template <class Key, class Visit>
void for_each_walk(const Context& context, LabelledBlocks blocks, Rules rules,
                   const FlatForest<Key>& forest, const Visit& visit) {
  Index first = 0;
  for (const LabelledRows& block : blocks) {
    const Table X = block.values();
    PerWorker<std::unique_ptr<Walker<Key>>> walkers(context);
    parallel_for(context, Walker<Key>::runs(forest, X), [&](Range rows, int worker) {
      auto& walker = walkers[worker];
      if (!walker)
        walker = std::make_unique<Walker<Key>>(
            forest, InputRules{.rounds_to_float32 = rules == Rules::xgboost});
      walker->load(X, rows);
      visit(*walker, Range{first + rows.first, rows.count});
    });
    first += block.X.rows();
  }
}

}  // namespace

CpuScores::CpuScores(const Machine& machine, LabelledBlocks blocks,
                     const BoostingParameters& parameters)
    : machine_(machine),
      blocks_(blocks),
      parameters_(parameters),
      dtype_(score_type(parameters.rules)),
      rows_(local_rows(blocks)),
      labels_(joined(machine.context, blocks, &LabelledRows::labels, dtype_,
                     parameters.objective.labels_per_row())),
      weights_(joined(machine.context, blocks, &LabelledRows::weights, dtype_)),
      scores_(rows_ * parameters.objective.outputs * size_of(dtype_)) {}

MutableDenseView CpuScores::table() const {
  return {scores_.data(), dtype_, rows_, parameters_.objective.outputs, 1, rows_};
}

ScoredRun CpuScores::run(Range rows, Index output) const {
  const Index offset = rows.first * size_of(dtype_);
  const Index column = parameters_.objective.label_of(output) * rows_ * size_of(dtype_);
  return {dtype_, rows.count, table().address(rows.first, output), labels_.data() + column + offset,
          weights_.size() > 0 ? weights_.data() + offset : nullptr};
}

void CpuScores::reset(Doubles intercepts) {
  const Index outputs = std::ssize(intercepts);
  Index first = 0;
  for (const LabelledRows& block : blocks_) {
    const Index rows = block.X.rows();
    DenseView source = row_major(block.margins.data(), rows, outputs);
    if (block.margins.empty()) source = {intercepts.data(), DType::float64, rows, outputs, 0};
    copy_on_host(source, table().slice_rows(first, rows));
    first += rows;
  }
}

void CpuScores::add_trees(std::span<const Tree> trees) {
  if (trees.empty()) return;
  with_flat_forest(parameters_.rules, trees, [&]<class Key>(const FlatForest<Key>& forest) {
    for_each_walk(machine_.context, blocks_, parameters_.rules, forest,
                  [&](Walker<Key>& walker, Range rows) {
                    with_type(dtype_, [&]<class T>(T) {
                      walker.add_trees({0, std::ssize(trees)}, scores<T>(0) + rows.first, rows_);
                    });
                  });
  });
}

void CpuScores::start_sums(std::span<const float> scales) {
  scales_.assign(scales.begin(), scales.end());
  sums_.reserve(rows_ * std::ssize(scales));
  for_each_run([&](Range rows, int) {
    for (Index k = 0; k < std::ssize(scales); ++k) {
      for (Index row = rows.first; row < rows.end(); ++row)
        sums_[k * rows_ + row] = to_fixed(scores<float>(k)[row], scales[k]);
    }
  });
}

void CpuScores::reweigh(std::span<const Tree> trees, std::span<const Reweighing> weights) {
  if (trees.empty()) return;
  with_flat_forest(Rules::xgboost, trees, [&]<class Key>(const FlatForest<Key>& forest) {
    const std::vector<LeafChange> changes = leaf_changes(forest, weights, scales_);
    const Index count = std::ssize(trees);
    for_each_walk(machine_.context, blocks_, Rules::xgboost, forest,
                  [&](Walker<Key>& walker, Range rows) {
                    walker.prepare({0, count});
                    std::uint32_t leaves[sliced_rows];
                    LeafChange totals[sliced_rows];
                    for (Index t = 0; t < count;) {
                      const Index output = trees[t].output;
                      std::fill_n(totals, rows.count, LeafChange{});
                      for (; t < count && trees[t].output == output; ++t) {
                        walker.find_leaves(t, leaves);
                        const LeafChange* own = &changes[forest.trees[t].first_value];
                        for (Index i = 0; i < rows.count; ++i)
                          totals[i] = {totals[i].kept + own[leaves[i]].kept,
                                       totals[i].shown + own[leaves[i]].shown};
                      }
                      std::int64_t* sums = &sums_[output * rows_ + rows.first];
                      float* shown = scores<float>(output) + rows.first;
                      const float unit = 1 / scales_[output];
                      for (Index i = 0; i < rows.count; ++i) {
                        shown[i] = static_cast<float>(sums[i] + totals[i].shown) * unit;
                        sums[i] += totals[i].kept;
                      }
                    }
                  });
  });
}

double* CpuScores::predict(Range rows, Link link, Buffer<double>& scratch) const {
  const Index outputs = parameters_.objective.outputs;
  double* values = scratch.reserve(outputs * scored_run);
  copy_on_host(table().slice_rows(rows.first, rows.count),
               column_major(values, rows.count, outputs));
  machine_.routines.losses.apply_link(link, values, outputs, rows.count);
  return values;
}

void CpuScores::read(Link link, const MutableDenseView& out) {
  const Index outputs = parameters_.objective.outputs;
  PerWorker<Buffer<double>> scratch(machine_.context);
  for_each_run([&](Range rows, int worker) {
    copy_on_host(column_major(predict(rows, link, scratch[worker]), rows.count, outputs),
                 out.slice_rows(rows.first, rows.count));
  });
}

OrderFreeSum CpuScores::sum_metric(const Metric& metric) {
  const Objective& objective = parameters_.objective;
  if (is_over_queries(metric.kind))
    return sum_over_queries(machine_.context, query_metric(metric, objective), metric.link, *this);
  const bool over_classes = is_over_classes(metric.kind);
  const bool over_intervals = is_over_intervals(metric.kind);
  const LossRoutines& routines = machine_.routines.losses;
  PerWorker<Buffer<double>> scratch(machine_.context);
  PerWorker<OrderFreeSum> sums(machine_.context);
  for_each_run([&](Range rows, int worker) {
    double* values =
        over_intervals ? scratch[worker].reserve(scored_run)
                       : predict(rows, over_classes ? Link::softmax : metric.link, scratch[worker]);
    for (Index k = 0; k < (over_classes ? 1 : objective.outputs); ++k, values += rows.count) {
      if (over_intervals)
        routines.interval_terms(run(rows), &labels<float>(1)[rows.first], objective.noise,
                                objective.noise_scale, metric.kind, values);
      else if (!over_classes)
        routines.metric_terms(run(rows, k), metric.kind, term_parameter(metric, objective, k),
                              values);
      with_type(dtype_, [&]<class T>(T) {
        for (Index i = 0; over_classes && i < rows.count; ++i)
          values[i] = class_term<double>(
              metric.kind, objective.outputs, static_cast<Index>(labels<T>()[rows.first + i]),
              [&](Index number) { return values[number * rows.count + i]; });
        if (weights<T>().empty()) return;
        const T* weight = &weights<T>()[rows.first];
        for (Index i = 0; i < rows.count; ++i)
          values[i] = weight[i] == 0 ? 0 : values[i] * weight[i];
      });
      sums[worker].add(Doubles(values, rows.count));
    }
  });
  OrderFreeSum total;
  sums.for_each([&](const OrderFreeSum& sum) { total.add(sum); });
  return total;
}

}  // namespace hasten::cpu
