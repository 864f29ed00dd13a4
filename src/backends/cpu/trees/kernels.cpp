#include "backends/cpu/trees/predict.hpp"
#include "backends/cpu/trees/shap.hpp"

namespace hasten::cpu {
namespace {

class CpuTrees final : public TreeKernels {
 public:
  explicit CpuTrees(const Machine& machine) : machine_(machine) {}

  void predict(const Ensemble& model, Range trees, const Table& X, const Scoring& scoring,
               const MutableDenseView& out) override {
    cpu::predict(machine_, model, trees, X, scoring, out);
  }

  void predict_leaves(const Ensemble& model, Range trees, const Table& X,
                      std::int32_t* out) override {
    cpu::predict_leaves(machine_, model, trees, X, out);
  }

  void explain(const Ensemble& model, const ShapPlan& plan, const Table& X,
               const MutableDenseView& out) override {
    require_accepted(machine_.context, model.input(), X);
    cpu::explain(machine_, model, plan, X, out);
  }

 private:
  Machine machine_;
};

}  // namespace

std::shared_ptr<TreeKernels> tree_kernels(const Machine& machine) {
  return std::make_unique<CpuTrees>(machine);
}

}  // namespace hasten::cpu
