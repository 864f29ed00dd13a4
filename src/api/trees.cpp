#include "hasten/trees.hpp"

#include "api/checks.hpp"
#include "api/session.hpp"
#include "hasten/shap.hpp"
#include "kernels/shap.hpp"

namespace hasten {
namespace {

std::span<const Tree> chosen_trees(const Ensemble& model, const Table& X,
                                   const PredictOptions& options) {
  require_columns(X, model.features());
  const Index count = std::ssize(model.trees());
  const Index end = options.end_tree < 0 ? count : options.end_tree;
  require(options.first_tree >= 0 && options.first_tree <= end && end <= count,
          "the range of trees is not within the model");
  return model.trees().subspan(options.first_tree, end - options.first_tree);
}

}  // namespace

void predict(const Context& context, const Ensemble& model, const Table& X,
             const PredictOptions& options, const MutableDenseView& out) {
  const auto trees = chosen_trees(model, X, options);
  require_shape(out, X.rows(), model.outputs(), "the output");
  require_margins(options.margins, X.rows() * model.outputs());
  Session session(context);
  const Table input = session.streamed_input(X);
  session.backend().trees->predict(model, trees, input, options, session.output(out));
  session.finish();
}

void predict_leaves(const Context& context, const Ensemble& model, const Table& X,
                    const PredictOptions& options, std::span<std::int32_t> out) {
  const auto trees = chosen_trees(model, X, options);
  require(std::ssize(out) == X.rows() * std::ssize(trees),
          "the output needs one place per row and tree");
  Session session(context);
  const Table input = session.streamed_input(X);
  session.backend().trees->predict_leaves(model.rules(), trees, input,
                                          session.output(LabelsView{out.data(), std::ssize(out)}));
  session.finish();
}

void shap_values(const Context& context, const Ensemble& model, const Table& X,
                 const ShapOptions& options, const MutableDenseView& out) {
  const auto trees = chosen_trees(model, X, {options.first_tree, options.end_tree});
  const auto side = static_cast<double>(model.features() + 1);
  require(static_cast<double>(model.outputs()) * side * (options.interactions ? side : 1) < 0x1p40,
          "a row would have more than 2^40 SHAP values");
  const ShapPlan plan(model, trees, options.interactions);
  require_shape(out, X.rows(), model.outputs() * plan.values_per_output(), "the output");
  Session session(context);
  const Table input = session.streamed_input(X);
  session.backend().trees->explain(model.rules(), trees, plan, input, session.output(out));
  session.finish();
}

}  // namespace hasten
