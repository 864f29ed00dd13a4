#include "backends/gpu/trees/forest.hpp"
#include "backends/gpu/trees/score_table.hpp"
#include "backends/gpu/trees/shap.hpp"

namespace hasten::gpu {
namespace {

class DeviceTrees final : public TreeKernels {
 public:
  explicit DeviceTrees(Queue& queue) : queue_(queue) {}

  void predict(const Ensemble& model, std::span<const Tree> trees, const Table& X,
               const PredictOptions& options, const MutableDenseView& out) override {
    const Forest forest = checked_forest(model.rules(), trees, X);
    const ScoreTable scores(queue_, model.rules(), X.rows(), model.outputs());
    scores.reset({0, X.rows()}, model.intercepts(), options.margins);
    for_each_piece(queue_, X, model.rules(),
                   [&](const Piece& piece) { forest.add_leaves(piece, scores.data(), X.rows()); });
    scores.write(options.link, out);
  }

  void predict_leaves(Rules rules, std::span<const Tree> trees, const Table& X,
                      std::int32_t* out) override {
    const Forest forest = checked_forest(rules, trees, X);
    for_each_piece(queue_, X, rules, [&](const Piece& piece) { forest.find_leaves(piece, out); });
  }

  void explain(Rules rules, std::span<const Tree> trees, const ShapPlan& plan, const Table& X,
               const MutableDenseView& out) override {
    gpu::explain(queue_, rules, checked_forest(rules, trees, X), plan, X, out);
  }

 private:
  Forest checked_forest(Rules rules, std::span<const Tree> trees, const Table& X) {
    if (rules == Rules::xgboost) require_no_infinity(queue_, X);
    return {queue_, rules, trees};
  }

  Queue& queue_;
};

}  // namespace

std::unique_ptr<TreeKernels> tree_kernels(Queue& queue) {
  return std::make_unique<DeviceTrees>(queue);
}

}  // namespace hasten::gpu
