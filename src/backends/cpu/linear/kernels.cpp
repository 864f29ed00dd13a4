#include "backends/cpu/linear/logistic.hpp"
#include "backends/cpu/linear/naive_bayes.hpp"
#include "backends/cpu/linear/routines.hpp"
#include "core/parallel.hpp"

namespace hasten::cpu {
namespace {

class CpuLinear final : public LinearKernels {
 public:
  explicit CpuLinear(const Machine& machine) : machine_(machine) {}

  std::unique_ptr<LogisticRows> logistic_rows(const Block& block,
                                              const LogisticSetup& setup) override {
    return cpu::logistic_rows(machine_, block, setup);
  }
  ClassSums class_sums(const Table& X, const Classes& classes, const Matrix& origins) override {
    return cpu::class_sums(machine_, X, classes, origins);
  }
  bool count_categories(const DenseView& X, const Classes& classes, std::span<const Index> starts,
                        Matrix& counts) override {
    return cpu::count_categories(machine_, X, classes, starts, counts);
  }
  bool add_categories(const DenseView& X, const DenseView& terms, std::span<const Index> starts,
                      const MutableDenseView& out) override {
    return cpu::add_categories(machine_, X, terms, starts, out);
  }
  bool weighted_squares(const DenseView& X, const Matrix& means, const Matrix& factors,
                        const MutableDenseView& out) override {
    return cpu::weighted_squares(machine_, X, means, factors, out);
  }
  bool binarize(const DenseView& X, double threshold, const MutableDenseView& out) override {
    return cpu::binarize(machine_, X, threshold, out);
  }

  void predict(const DenseView& scores, const ScoringModel& model, Prediction prediction,
               const MutableDenseView& out) override {
    for_each_run(scores, model, [&](Range rows, const ScoreRun& run) {
      if (prediction != Prediction::scores)
        machine_.routines.linear.normalize(run, model.is_binary,
                                           prediction == Prediction::log_probabilities);
      copy_on_host({run.scores, DType::float64, rows.count, out.columns, 1, run.step},
                   out.slice_rows(rows.first, rows.count));
    });
  }

  void classify(const DenseView& scores, const ScoringModel& model, std::int32_t* out) override {
    for_each_run(scores, model, [&](Range rows, const ScoreRun& run) {
      std::int32_t* best = out + rows.first;
      for (Index i = 0; i < rows.count; ++i) best[i] = model.is_binary && run.scores[i] > 0;
      for (std::int32_t k = 1; k < run.classes; ++k) {
        for (Index i = 0; i < rows.count; ++i) {
          const double score = run.scores[k * run.step + i];
          best[i] += (k - best[i]) * static_cast<int>(score > run.scores[i]);
          run.scores[i] = std::max(run.scores[i], score);
        }
      }
    });
  }

 private:
  /// Calls visit(rows, run) with the offsets added, and room for one more score.
  template <class Visit>
  void for_each_run(const DenseView& scores, const ScoringModel& model, const Visit& visit) const {
    const Index step = std::min({scored_rows - 8, scores.rows, ceil_div(1 << 15, scores.columns)});
    PerWorker<Buffer<double>> scratch(machine_.context);
    const Chunks tasks = chunks_by_cost(scores.rows, 8 * scores.columns, std::max<Index>(step, 1));
    parallel_for(machine_.context, tasks, [&](Range task, int worker) {
      double* values = scratch[worker].reserve((scores.columns + 1) * step);
      for (Index first = task.first; first < task.end(); first += step) {
        const Range rows{first, std::min(step, task.end() - first)};
        copy_on_host(scores.slice_rows(first, rows.count),
                     {values, DType::float64, rows.count, scores.columns, 1, step});
        for (Index k = 0; k < std::ssize(model.offsets); ++k) {
          const double offset = model.offsets[k];
          for (double& value : std::span(values + k * step, rows.count)) value += offset;
        }
        visit(rows, ScoreRun{values, step, scores.columns, rows.count});
      }
    });
  }

  Machine machine_;
};

}  // namespace

std::shared_ptr<LinearKernels> linear_kernels(const Machine& machine) {
  return std::make_unique<CpuLinear>(machine);
}

}  // namespace hasten::cpu
