#include "backends/cpu/boosting/scores.hpp"

#include "backends/cpu/trees/walk.hpp"

namespace hasten::cpu {
namespace {

/// One part of every block, end to end.
Buffer<char> joined(LabelledBlocks blocks, Doubles LabelledRows::* part, DType dtype) {
  Index size = 0;
  for (const LabelledRows& block : blocks) size += std::ssize(block.*part);
  Buffer<char> bytes(size * size_of(dtype));
  with_type(dtype, [&]<class T>(T) {
    T* place = reinterpret_cast<T*>(bytes.data());
    for (const LabelledRows& block : blocks) place = std::ranges::copy(block.*part, place).out;
  });
  return bytes;
}

/// Replaces the first class's probabilities with the terms of a metric over all classes.
template <class T>
void class_terms(MetricKind kind, const T* labels, Index classes, Index count, double* values) {
  const double least = kind == MetricKind::mlogloss ? 1e-16 : 1e-307;
  for (Index i = 0; i < count; ++i) {
    const auto label = static_cast<Index>(labels[i]);
    if (kind != MetricKind::merror) {
      values[i] = -logarithm(at_least(values[label * count + i], least));
      continue;
    }
    Index best = 0;
    for (Index k = 1; k < classes; ++k)
      best = values[k * count + i] > values[best * count + i] ? k : best;
    values[i] = best == label ? 0 : 1;
  }
}

}  // namespace

CpuScores::CpuScores(const Machine& machine, LabelledBlocks blocks,
                     const BoostingParameters& parameters)
    : machine_(machine),
      blocks_(blocks),
      parameters_(parameters),
      dtype_(score_type(parameters.rules)),
      rows_(rows_of(blocks)),
      labels_(joined(blocks, &LabelledRows::labels, dtype_)),
      weights_(joined(blocks, &LabelledRows::weights, dtype_)),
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
  PerWorker<Walker> walkers(machine_.context);
  Index first = 0;
  for (const LabelledRows& block : blocks_) {
    parallel_for(machine_.context, Walker::runs(block.X, trees), [&](Range rows, int worker) {
      walkers[worker].load(block.X, rows);
      with_type(dtype_, [&]<class T>(T) {
        walkers[worker].add_leaves(trees, parameters_.rules, scores<T>(0) + first + rows.first,
                                   rows_);
      });
    });
    first += block.X.rows();
  }
}

double* CpuScores::predict(Range rows, Link link, Buffer<double>& scratch) const {
  const Index outputs = parameters_.objective.outputs;
  double* values = scratch.reserve(outputs * scored_run);
  copy_on_host(table().slice_rows(rows.first, rows.count),
               column_major(values, rows.count, outputs));
  machine_.routines.losses.apply_link(link, values, outputs, rows.count);
  return values;
}

void CpuScores::read(Link link, double* out) {
  const Index outputs = parameters_.objective.outputs;
  PerWorker<Buffer<double>> scratch(machine_.context);
  for_each_run([&](Range rows, int worker) {
    copy_on_host(column_major(predict(rows, link, scratch[worker]), rows.count, outputs),
                 row_major(out + rows.first * outputs, rows.count, outputs));
  });
}

OrderFreeSum CpuScores::sum_metric(const Metric& metric) {
  const Objective& objective = parameters_.objective;
  const bool over_classes = is_over_classes(metric.kind);
  PerWorker<Buffer<double>> scratch(machine_.context);
  PerWorker<OrderFreeSum> sums(machine_.context);
  for_each_run([&](Range rows, int worker) {
    double* values = predict(rows, over_classes ? Link::softmax : metric.link, scratch[worker]);
    for (Index k = 0; k < (over_classes ? 1 : objective.outputs); ++k, values += rows.count) {
      const double parameter = metric.kind == MetricKind::quantile ? objective.quantiles[k]
                               : metric.kind == MetricKind::mphe   ? objective.huber_slope
                                                                   : metric.parameter;
      with_type(dtype_, [&]<class T>(T) {
        if (over_classes)
          class_terms(metric.kind, &labels<T>()[rows.first], objective.outputs, rows.count, values);
        else
          machine_.routines.losses.metric_terms(run(rows), metric.kind, parameter, values);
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
