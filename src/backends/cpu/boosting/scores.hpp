#pragma once

#include "backends/cpu/backend.hpp"
#include "backends/cpu/boosting/routines.hpp"
#include "kernels/boosting.hpp"

namespace hasten::cpu {

/// The labels, weights and scores of all local rows, in the type that the rules ask for.
class CpuScores final : public Scores {
 public:
  CpuScores(const Machine& machine, LabelledBlocks blocks, const BoostingParameters& parameters);

  void reset(Doubles intercepts) override;
  void add_trees(std::span<const Tree> trees) override;
  void start_sums(std::span<const float> scales) override;
  void reweigh(std::span<const Tree> trees, std::span<const Reweighing> weights) override;
  void read(Link link, const MutableDenseView& out) override;
  OrderFreeSum sum_metric(const Metric& metric) override;

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] LabelledBlocks blocks() const { return blocks_; }
  [[nodiscard]] ScoredRun run(Range rows, Index output = 0) const;

  template <class T>
  [[nodiscard]] T* scores(Index output) const {
    return reinterpret_cast<T*>(scores_.data()) + output * rows_;
  }
  template <class T>
  [[nodiscard]] std::span<const T> labels(Index column = 0) const {
    return typed<T>(labels_).subspan(column * rows_, rows_);
  }
  /// Empty if there are none.
  template <class T>
  [[nodiscard]] std::span<const T> weights() const {
    return typed<T>(weights_);
  }

  /// Calls visit(run, worker) in parallel, for runs of at most `scored_run` rows.
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    const Chunks tasks = chunks_by_cost(rows_, 8 * parameters_.objective.outputs, scored_run);
    parallel_for(machine_.context, tasks, [&](Range task, int worker) {
      for (Index first = task.first; first < task.end(); first += scored_run)
        visit(Range{first, std::min(scored_run, task.end() - first)}, worker);
    });
  }

 private:
  template <class T>
  static std::span<const T> typed(const Buffer<char>& bytes) {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  [[nodiscard]] MutableDenseView table() const;
  /// A run's predictions, one output after another.
  double* predict(Range rows, Link link, Buffer<double>& scratch) const;

  Machine machine_;
  LabelledBlocks blocks_;
  const BoostingParameters& parameters_;
  DType dtype_;
  Index rows_;
  Buffer<char> labels_;
  Buffer<char> weights_;
  Buffer<char> scores_;
  Buffer<std::int64_t> sums_;
  std::vector<float> scales_;
};

}  // namespace hasten::cpu
