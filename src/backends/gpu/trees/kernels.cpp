#include "backends/gpu/trees/forest.hpp"
#include "backends/gpu/trees/score_table.hpp"
#include "backends/gpu/trees/shap.hpp"

namespace hasten::gpu {
namespace {

class DeviceTrees final : public TreeKernels {
 public:
  explicit DeviceTrees(Queue& queue) : queue_(queue) {}

  void predict(const Ensemble& model, Range trees, const Table& X, const Scoring& scoring,
               const MutableDenseView& out) override {
    constexpr Index most_scores = Index{1} << 22;
    const Index outputs = model.outputs();
    with_forest(model, X, [&](const auto& forest) {
      const Chunks batches{X.rows(), round_up(ceil_div(most_scores, outputs), group_size)};
      for (Index b = 0; b < batches.count(); ++b) {
        const Range rows = batches[b];
        const ScoreTable scores(queue_, model.rules(), rows.count, outputs);
        scores.reset({0, rows.count}, model.intercepts(),
                     slice(scoring.margins, rows.first * outputs, rows.count * outputs));
        for_each_piece(queue_, X.slice_rows(rows.first, rows.count), reading_rules(model),
                       [&](const Piece& piece) {
                         forest.add_leaves(piece, trees, scores.from_row(piece.first_row),
                                           rows.count);
                       });
        scores.write(scoring, out.slice_rows(rows.first, rows.count));
      }
    });
  }

  void predict_leaves(const Ensemble& model, Range trees, const Table& X,
                      std::int32_t* out) override {
    with_forest(model, X, [&](const auto& forest) {
      for_each_piece(queue_, X, reading_rules(model), [&](const Piece& piece) {
        forest.find_leaves(piece, trees, out + piece.first_row * trees.count);
      });
    });
  }

  void explain(const Ensemble& model, const ShapPlan& plan, const Table& X,
               const MutableDenseView& out) override {
    with_forest(model, X, [&](const auto& forest) {
      gpu::explain(queue_, reading_rules(model), forest, plan, X, out);
    });
  }

 private:
  /// Those that read the features with the model's precision.
  static Rules reading_rules(const Ensemble& model) {
    return model.input().rounds_to_float32 ? Rules::xgboost : Rules::scikit_learn;
  }

  template <class Visit>
  void with_forest(const Ensemble& model, const Table& X, const Visit& visit) {
    require_accepted(queue_, model.input(), X);
    with_flat_forest(model, X.dtype(), [&]<class Key>(const FlatForest<Key>& flat) {
      visit(Forest<Key>(queue_, model.rules(), model.input(), flat));
    });
  }

  Queue& queue_;
};

}  // namespace

std::shared_ptr<TreeKernels> tree_kernels(Queue& queue) {
  return std::make_unique<DeviceTrees>(queue);
}

}  // namespace hasten::gpu
