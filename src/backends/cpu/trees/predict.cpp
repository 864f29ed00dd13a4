#include "backends/cpu/trees/shap.hpp"
#include "backends/cpu/trees/walk.hpp"

namespace hasten::cpu {
namespace {

class CpuTrees final : public TreeKernels {
 public:
  explicit CpuTrees(const Machine& machine) : machine_(machine) {}

  void predict(const Ensemble& model, std::span<const Tree> trees, const Table& X,
               const PredictOptions& options, const MutableDenseView& out) override {
    const Index outputs = model.outputs();
    for_each_run(model.rules(), trees, X, [&](Range rows, Walker& walker) {
      std::vector<double> values(outputs * rows.count);
      with_type(score_type(model.rules()), [&]<class T>(T) {
        std::vector<T> scores(values.size());
        for (Index k = 0; k < outputs; ++k) {
          for (Index i = 0; i < rows.count; ++i)
            scores[k * rows.count + i] =
                value_or(options.margins, (rows.first + i) * outputs + k, model.intercepts()[k]);
        }
        walker.add_leaves(trees, model.rules(), scores.data(), rows.count);
        std::ranges::copy(scores, values.begin());
      });
      machine_.routines.losses.apply_link(options.link, values.data(), outputs, rows.count);
      copy_on_host(column_major(values.data(), rows.count, outputs),
                   out.slice_rows(rows.first, rows.count));
    });
  }

  void predict_leaves(Rules rules, std::span<const Tree> trees, const Table& X,
                      std::int32_t* out) override {
    const Index count = std::ssize(trees);
    for_each_run(rules, trees, X, [&](Range rows, Walker& walker) {
      for (Index t = 0; t < count; ++t) {
        const auto leaves = walker.walk(trees[t], rules);
        for (Index i = 0; i < rows.count; ++i) out[(rows.first + i) * count + t] = leaves[i];
      }
    });
  }

  void explain(Rules rules, std::span<const Tree> trees, const ShapPlan& plan, const Table& X,
               const MutableDenseView& out) override {
    if (rules == Rules::xgboost) require_no_infinity(machine_.context, X);
    cpu::explain(machine_, rules, trees, plan, X, out);
  }

 private:
  template <class Visit>
  void for_each_run(Rules rules, std::span<const Tree> trees, const Table& X, const Visit& visit) {
    if (rules == Rules::xgboost) require_no_infinity(machine_.context, X);
    PerWorker<Walker> walkers(machine_.context);
    parallel_for(machine_.context, Walker::runs(X, trees), [&](Range rows, int worker) {
      walkers[worker].load(X, rows);
      visit(rows, walkers[worker]);
    });
  }

  Machine machine_;
};

}  // namespace

std::unique_ptr<TreeKernels> tree_kernels(const Machine& machine) {
  return std::make_unique<CpuTrees>(machine);
}

}  // namespace hasten::cpu
