#include "backends/cpu/boosting/scores.hpp"

#include "backends/cpu/boosting/ranking.hpp"
#include "backends/cpu/trees/walk.hpp"

namespace hasten::cpu {

CpuScores::CpuScores(const Machine& machine, LabelledBlocks blocks,
                     const BoostingParameters& parameters)
    : machine_(machine),
      blocks_(blocks),
      parameters_(parameters),
      dtype_(score_type(parameters.rules)),
      rows_(rows_of(blocks)),
      labels_(joined(machine.context, blocks, &LabelledRows::labels, dtype_)),
      weights_(joined(machine.context, blocks, &LabelledRows::weights, dtype_)),
      scores_(rows_ * parameters.objective.outputs * size_of(dtype_)) {}

MutableDenseView CpuScores::table() const {
  return {scores_.data(), dtype_, rows_, parameters_.objective.outputs, 1, rows_};
}

ScoredRun CpuScores::run(Range rows, Index output) const {
  const Index offset = rows.first * size_of(dtype_);
  return {dtype_, rows.count, table().address(rows.first, output), labels_.data() + offset,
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
    Index first = 0;
    for (const LabelledRows& block : blocks_) {
      const Table X = block.values();
      PerWorker<std::unique_ptr<Walker<Key>>> walkers(machine_.context);
      parallel_for(machine_.context, Walker<Key>::runs(forest, X), [&](Range rows, int worker) {
        auto& walker = walkers[worker];
        if (!walker)
          walker = std::make_unique<Walker<Key>>(
              forest, InputRules{.rounds_to_float32 = parameters_.rules == Rules::xgboost});
        walker->load(X, rows);
        with_type(dtype_, [&]<class T>(T) {
          walker->add_trees({0, std::ssize(trees)}, scores<T>(0) + first + rows.first, rows_);
        });
      });
      first += block.X.rows();
    }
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
  PerWorker<Buffer<double>> scratch(machine_.context);
  PerWorker<OrderFreeSum> sums(machine_.context);
  for_each_run([&](Range rows, int worker) {
    double* values = predict(rows, over_classes ? Link::softmax : metric.link, scratch[worker]);
    for (Index k = 0; k < (over_classes ? 1 : objective.outputs); ++k, values += rows.count) {
      if (!over_classes)
        machine_.routines.losses.metric_terms(run(rows), metric.kind,
                                              term_parameter(metric, objective, k), values);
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
