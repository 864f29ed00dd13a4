#include "hasten/trees.hpp"

#include <cmath>
#include <map>

#include "api/checks.hpp"
#include "api/session.hpp"
#include "backends/cpu/trees/predict.hpp"
#include "core/category_encoder.hpp"
#include "hasten/shap.hpp"
#include "kernels/trees/shap.hpp"

namespace hasten {
namespace {

Range chosen_trees(const Ensemble& model, Index first, Index end) {
  const Index count = std::ssize(model.trees());
  if (end < 0) end = count;
  require(first >= 0 && first <= end && end <= count, "the range of trees is not within the model");
  return {first, end - first};
}

Range chosen_trees(const TreeModel& model, Rounds rounds) {
  const Index end = rounds.end < 0 ? model.rounds() : rounds.end;
  require(rounds.first >= 0 && rounds.first <= end && end <= model.rounds(),
          "the range of rounds is not within the model");
  const std::vector<Index>& starts = model.parts().round_starts;
  return {starts[rounds.first], starts[end] - starts[rounds.first]};
}

void score(const Context& context, const Ensemble& model, Range trees, const Table& X,
           const Scoring& scoring, const MutableDenseView& out) {
  const bool is_on_host = X.is_sparse() || X.dense().device.is_host();
  if (X.rows() == 1 && is_on_host && context.device.is_host() && out.device.is_host())
    return cpu::predict({context, cpu::routines()}, model, trees, X, scoring, out);
  Session session(context);
  const Table input = session.streamed_input(X);
  session.backend().trees->predict(model, trees, input, scoring, session.output(out));
  session.finish();
}

void require_leaves(const Table& X, Range trees, const LabelsView& out) {
  require(out.size == X.rows() * trees.count, "the output needs one place per row and tree");
}

void number_leaves(const Context& context, const Ensemble& model, Range trees, const Table& X,
                   const LabelsView& out) {
  Session session(context);
  const Table input = session.streamed_input(X);
  session.backend().trees->predict_leaves(model, trees, input, session.output(out));
  session.finish();
}

/// Returns those for each output.
Index require_shap_values(Index features, Index outputs, bool interactions, const Table& X,
                          const MutableDenseView& out) {
  require_columns(X, features);
  const auto side = static_cast<double>(features + 1);
  require(static_cast<double>(outputs) * side * (interactions ? side : 1) < 0x1p40,
          "a row would have more than 2^40 SHAP values");
  const Index values = (features + 1) * (interactions ? features + 1 : 1);
  require_shape(out, X.rows(), outputs * values, "the output");
  return values;
}

void explain(const Context& context, const Ensemble& model, const ShapPlan& plan, const Table& X,
             const MutableDenseView& out) {
  Session session(context);
  const Table input = session.streamed_input(X);
  session.backend().trees->explain(model, plan, input, session.output(out));
  session.finish();
}

/// A model's `OutputRules`, for some of its trees.
class ModelScoring {
 public:
  ModelScoring(const TreeModel& model, Range trees, bool raw)
      : rules_(model.parts().output), raw_(raw) {
    if (rules_.averaging == Averaging::always ||
        (rules_.averaging == Averaging::unless_raw && !raw)) {
      divisors_.resize(model.outputs());
      for (const Tree& tree : model.parts().trees.trees().subspan(trees.first, trees.count)) {
        for (Index k = 0; k < tree.width; ++k) ++divisors_[tree.output + k];
      }
      std::ranges::replace(divisors_, 0.0, 1.0);
    }
    if (rules_.offsets_in_first_round && trees.first > 0) {
      later_offsets_ = rules_.offsets;
      for (double& offset : later_offsets_) offset = std::isfinite(offset) ? 0 : offset;
    }
  }

  [[nodiscard]] Scoring get() const {
    return {{},
            divisors_,
            rules_.scale,
            later_offsets_.empty() ? rules_.offsets : later_offsets_,
            raw_ ? Response::identity : rules_.response,
            rules_.slope,
            rules_.group};
  }

 private:
  const OutputRules& rules_;
  bool raw_;
  std::vector<double> divisors_;
  std::vector<double> later_offsets_;
};

/// Calls visit(table, first_row) with the columns that the trees read. A run of derived rows leaves
/// room for `more_values` with each.
template <class Visit>
void for_each_encoded(const Context& context, const TreeModel& model, const Table& X,
                      Index more_values, const Visit& visit) {
  const CategoryEncoder* encoder = model.parts().encoder.get();
  if (encoder == nullptr) return visit(X, 0);
  require(!X.is_sparse() && X.dense().device.is_host(),
          "CatBoost's categorical features need a dense table in host memory");
  const Index columns = model.parts().trees.features();
  const Index step = ceil_div(Index{1} << 22, columns + more_values);
  const Chunks runs{X.rows(), step > 512 ? step / 512 * 512 : step};
  Buffer<float> derived(std::min(runs.step, X.rows()) * columns);
  for (Index i = 0; i < runs.count(); ++i) {
    encoder->encode(context, X.dense().slice_rows(runs[i].first, runs[i].count), derived.data());
    visit(column_major(derived.data(), runs[i].count, columns), runs[i].first);
  }
}

/// As in CatBoost, the columns that stand for the same features are one player, and those features
/// share its value equally.
class Combinations {
 public:
  explicit Combinations(const CategoryEncoder& encoder) : side_(encoder.features() + 1) {
    std::map<std::vector<std::int32_t>, std::int32_t> numbers;
    for (const DerivedColumn& column : encoder.columns()) {
      const auto [found, is_new] =
          numbers.emplace(encoder.features_of(column), static_cast<std::int32_t>(numbers.size()));
      if (is_new) features_.push_back(found->first);
      players_.push_back(found->second);
    }
    features_.push_back({static_cast<std::int32_t>(encoder.features())});
  }

  [[nodiscard]] Players players() const { return {std::ssize(features_) - 1, players_}; }

  /// Adds one output's values, times `share`.
  void spread(const double* values, bool interactions, double share, double* out) const {
    const Index count = std::ssize(features_);
    for (Index p = 0; p < count; ++p) {
      const double own = share / static_cast<double>(features_[p].size());
      for (const Index feature : features_[p]) {
        if (interactions)
          spread(values + p * count, false, own, out + feature * side_);
        else
          out[feature] += own * values[p];
      }
    }
  }

 private:
  Index side_;
  std::vector<std::int32_t> players_;
  std::vector<std::vector<std::int32_t>> features_;  ///< The last stands for the expected value.
};

}  // namespace

void predict(const Context& context, const Ensemble& model, const Table& X,
             const PredictOptions& options, const MutableDenseView& out) {
  require_columns(X, model.features());
  const Range trees = chosen_trees(model, options.first_tree, options.end_tree);
  require_shape(out, X.rows(), model.outputs(), "the output");
  require_margins(options.margins, X.rows() * model.outputs());
  score(context, model, trees, X,
        {.margins = options.margins, .response = response_of(options.link)}, out);
}

void predict_leaves(const Context& context, const Ensemble& model, const Table& X,
                    const PredictOptions& options, const LabelsView& out) {
  require_columns(X, model.features());
  const Range trees = chosen_trees(model, options.first_tree, options.end_tree);
  require_leaves(X, trees, out);
  number_leaves(context, model, trees, X, out);
}

void shap_values(const Context& context, const Ensemble& model, const Table& X,
                 const ShapOptions& options, const MutableDenseView& out) {
  require_shap_values(model.features(), model.outputs(), options.interactions, X, out);
  const Range trees = chosen_trees(model, options.first_tree, options.end_tree);
  explain(context, model, {model, trees, {}, {model.features()}, options.interactions}, X, out);
}

Index count_trees(const TreeModel& model, Rounds rounds) {
  return chosen_trees(model, rounds).count;
}

void predict(const Context& context, const TreeModel& model, const Table& X, Rounds rounds,
             bool raw, const MutableDenseView& out) {
  require_columns(X, model.features());
  require_shape(out, X.rows(), model.columns(raw), "the output");
  const Range trees = chosen_trees(model, rounds);
  const ModelScoring scoring(model, trees, raw);
  for_each_encoded(context, model, X, 0, [&](const Table& rows, Index first) {
    score(context, model.parts().trees, trees, rows, scoring.get(),
          out.slice_rows(first, rows.rows()));
  });
}

void predict_leaves(const Context& context, const TreeModel& model, const Table& X, Rounds rounds,
                    const LabelsView& out) {
  require_columns(X, model.features());
  const Range trees = chosen_trees(model, rounds);
  require_leaves(X, trees, out);
  for_each_encoded(context, model, X, 0, [&](const Table& rows, Index first) {
    number_leaves(context, model.parts().trees, trees, rows,
                  {out.data + first * trees.count, rows.rows() * trees.count, out.device});
  });
}

void shap_values(const Context& context, const TreeModel& model, const Table& X, Rounds rounds,
                 bool interactions, const MutableDenseView& out) {
  const TreeModel::Parts& parts = model.parts();
  if (!parts.shap_refusal.empty()) throw InvalidInput(parts.shap_refusal);
  const Index outputs = model.outputs();
  const Index width = require_shap_values(model.features(), outputs, interactions, X, out);
  const Range trees = chosen_trees(model, rounds);
  const ModelScoring scoring(model, trees, true);
  if (!parts.encoder) {
    const ShapPlan plan(parts.trees, trees, scoring.get(), {model.features()}, interactions);
    return explain(context, parts.trees, plan, X, out);
  }
  require(out.device.is_host(), "SHAP values of categorical features go to host memory");
  const Combinations combinations(*parts.encoder);
  const ShapPlan plan(parts.trees, trees, scoring.get(), combinations.players(), interactions);
  const Index own_width = plan.values_per_output();
  for_each_encoded(context, model, X, outputs * own_width, [&](const Table& rows, Index first) {
    const Buffer<double> values(rows.rows() * outputs * own_width);
    explain(context, parts.trees, plan, rows,
            row_major(values.data(), rows.rows(), outputs * own_width));
    parallel_for(context, chunks_by_cost(rows.rows(), outputs * own_width), [&](Range run, int) {
      std::vector<double> spread(run.count * out.columns);
      for (Index i = 0; i < run.count * outputs; ++i)
        combinations.spread(&values[(run.first * outputs + i) * own_width], interactions, 1,
                            &spread[i * width]);
      copy_on_host(row_major(spread.data(), run.count, out.columns),
                   out.slice_rows(first + run.first, run.count));
    });
  });
}

}  // namespace hasten
