#include <numeric>

#include "core/constants.hpp"
#include "formats/catboost_features.hpp"
#include "formats/readers.hpp"

namespace hasten::formats {
namespace {

constexpr Index most_symmetric_depth = 24;
constexpr Index most_classes_per_trained_class = 64;

/// A multiclass model has no scores for the classes that it was told of, but never saw.
struct Outputs {
  Index count = 0;
  std::vector<Index> of_dimension;
};

class TreeReader {
 public:
  TreeReader(const CatboostFeatures& features, const Outputs& outputs)
      : features_(features), outputs_(outputs), dimensions_(std::ssize(outputs.of_dimension)) {
    tree_.width = outputs.count;
  }

  /// The last split is the root's, so that the leaves from left to right are in CatBoost's order.
  Tree symmetric(const Field& source) && {
    source.allow_only("leaf_values leaf_weights splits");
    const bool has_splits = source.has("splits") && !source["splits"].is_null();
    const std::vector<Field> splits = has_splits ? source["splits"].items() : std::vector<Field>();
    if (std::ssize(splits) > most_symmetric_depth)
      source["splits"].refuse("has more than 24 items");
    const Index leaves = Index{1} << splits.size();
    const auto values = source["leaf_values"].each(&Field::real64, leaves * dimensions_);
    tree_.nodes.reserve(2 * leaves - 1);
    for (std::size_t level = 0; level < splits.size(); ++level) {
      TreeNode node = features_.node_of(splits[splits.size() - 1 - level], tree_);
      for (auto place = (std::int32_t{1} << level) - 1; place < (2 << level) - 1; ++place) {
        node.children = {2 * place + 1, 2 * place + 2};
        tree_.nodes.push_back(node);
      }
    }
    for (Index leaf = 0; leaf < leaves; ++leaf)
      add_leaf(std::span(values).subspan(leaf * dimensions_, dimensions_));
    if (source.has("leaf_weights") && !source["leaf_weights"].is_null())
      weights_ = source["leaf_weights"].each(&Field::real64, leaves);
    return finished();
  }

  Tree nested(const Field& source) && {
    add_nested(source);
    return finished();
  }

 private:
  /// The document's depth is limited.
  std::int32_t add_nested(const Field& source) {  // NOLINT(misc-no-recursion)
    const auto place = static_cast<std::int32_t>(tree_.nodes.size());
    if (!source.has("split")) {
      source.allow_only("value weight");
      const Field value = source["value"];
      if (!value.is_array() && dimensions_ > 1) value.refuse("is not an array");
      add_leaf(value.is_array() ? value.each(&Field::real64, dimensions_)
                                : std::vector{value.real64()});
      if (source.has("weight")) weights_.push_back(source["weight"].real64());
      return place;
    }
    source.allow_only("left right split");
    tree_.nodes.push_back(features_.node_of(source["split"], tree_));
    // CatBoost numbers a split's only leaf before those of its other side.
    const bool right_first = source["left"].has("split") && !source["right"].has("split");
    for (const bool right : {right_first, !right_first}) {
      const std::int32_t child = add_nested(source[right ? "right" : "left"]);
      tree_.nodes[place].children[right ? 1 : 0] = child;
    }
    return place;
  }

  void add_leaf(Doubles values) {
    tree_.nodes.push_back({.value = values[0], .leaf_number = leaves_++});
    if (tree_.width == 1) return;
    const Index first = std::ssize(tree_.leaf_vectors);
    tree_.leaf_vectors.resize(first + tree_.width);
    for (Index k = 0; k < dimensions_; ++k)
      tree_.leaf_vectors[first + outputs_.of_dimension[k]] = values[k];
  }

  Tree finished() {
    if (std::ssize(weights_) == leaves_) {
      tree_.records.resize(tree_.nodes.size());
      for (Index i = std::ssize(tree_.nodes) - 1; i >= 0; --i) {
        const TreeNode& node = tree_.nodes[i];
        tree_.records[i].cover = node.is_leaf() ? weights_[node.leaf_number]
                                                : tree_.records[node.children[0]].cover +
                                                      tree_.records[node.children[1]].cover;
      }
    }
    return std::move(tree_);
  }

  const CatboostFeatures& features_;
  const Outputs& outputs_;
  Index dimensions_;
  Tree tree_;
  std::int32_t leaves_ = 0;
  std::vector<double> weights_;
};

/// A model that is a sum of others has its loss apart, as JSON within a text.
std::string loss_of(const Field& info) {
  if (info.has("loss_function")) {
    const Field loss = info["loss_function"];
    if (loss.is_object()) return loss["type"].text();
    const Document inner = parse_document(loss.text(), 32);
    return Field(*inner, "loss_function")["type"].text();
  }
  if (!info.has("params") || !info["params"].has("loss_function")) return "";
  return info["params"]["loss_function"]["type"].text();
}

Response response_of(const std::string& loss) {
  using enum Response;
  constexpr std::pair<Response, std::string_view> responses[] = {
      {sigmoid, " Logloss CrossEntropy Focal MultiClassOneVsAll MultiLogloss MultiCrossEntropy "},
      {softmax, " MultiClass "},
      {exponential, " Poisson Tweedie "},
      {mean_variance, " RMSEWithUncertainty "},
      {identity,
       "  RMSE MAE MAPE Quantile MultiQuantile LogLinQuantile Lq Huber Expectile LogCosh Cox RMSPE "
       "SurvivalAft MultiRMSE MultiRMSEWithMissingValues PairLogit PairLogitPairwise YetiRank "
       "YetiRankPairwise QueryRMSE QuerySoftMax QueryCrossEntropy GroupQuantile StochasticFilter "
       "StochasticRank LambdaMart PythonUserDefinedPerObject PythonUserDefinedMultiTarget "}};
  for (const auto& [response, names] : responses) {
    if (names.find(' ' + loss + ' ') != std::string_view::npos) return response;
  }
  throw InvalidInput("the objective " + excerpt(loss) + " is not supported");
}

Index dimensions_of(const Field& file, std::span<const Field> trees) {
  if (trees.empty()) {
    const bool has_biases = file.has("scale_and_bias") &&
                            file["scale_and_bias"].items().size() == 2 &&
                            file["scale_and_bias"].items()[1].is_array();
    return has_biases ? std::ssize(file["scale_and_bias"].items()[1].items()) : 1;
  }
  Field node = trees[0];
  if (node.has("leaf_values")) {
    const bool has_splits = node.has("splits") && !node["splits"].is_null();
    const std::size_t depth = has_splits ? node["splits"].items().size() : 0;
    return std::ssize(node["leaf_values"].items()) >> std::min<std::size_t>(depth, 62);
  }
  while (node.has("split")) node = node["left"];
  return node["value"].is_array() ? std::ssize(node["value"].items()) : 1;
}

Outputs outputs_of(const Field& info, const std::string& loss, Index dimensions) {
  if (dimensions < 1 || dimensions > most_outputs)
    throw InvalidInput("the model file is damaged: its leaves do not have 1 to 2^20 values");
  Outputs outputs{dimensions, std::vector<Index>(dimensions)};
  std::iota(outputs.of_dimension.begin(), outputs.of_dimension.end(), 0);
  if (!loss.starts_with("MultiClass") || !info.has("class_params")) return outputs;
  const Field classes = info["class_params"];
  const Index declared = std::max<Index>(classes["classes_count"].integer32(),
                                         std::ssize(classes["class_names"].items()));
  if (declared == 0) return outputs;
  if (declared > most_classes_per_trained_class * dimensions)
    classes.refuse("has more than 64 classes for each that was trained");
  const Field labels = classes["class_to_label"];
  outputs = {declared, labels.each(&Field::integer, dimensions)};
  std::vector<bool> seen(declared);
  for (const Index output : outputs.of_dimension) {
    if (output < 0 || output >= declared || seen[output]) labels.refuse("does not fit the classes");
    seen[output] = true;
  }
  return outputs;
}

OutputRules rules_of(const Field& file, const std::string& loss, const Outputs& outputs) {
  OutputRules rules{.response = response_of(loss), .offsets_in_first_round = true};
  std::vector<double> biases(outputs.of_dimension.size());
  if (file.has("scale_and_bias")) {
    const auto pair = file["scale_and_bias"].each(std::identity(), 2);
    rules.scale = pair[0].real64();
    if (!pair[1].is_array())
      std::ranges::fill(biases, pair[1].real64());
    else if (!pair[1].items().empty())
      biases = pair[1].each(&Field::real64, biases.size());
  }
  rules.offsets.assign(outputs.count, -infinity);
  for (std::size_t k = 0; k < biases.size(); ++k)
    rules.offsets[outputs.of_dimension[k]] = biases[k];
  return rules;
}

}  // namespace

ModelFile read_catboost_file(const Field& file) {
  file.allow_only("ctr_data features_info model_info oblivious_trees scale_and_bias trees");
  const bool is_symmetric = !file.has("trees");
  if (!is_symmetric && file.has("oblivious_trees")) file.refuse("has two kinds of trees");
  const Field list = file[is_symmetric ? "oblivious_trees" : "trees"];
  const std::vector<Field> trees = list.is_null() ? std::vector<Field>() : list.items();
  const Field info = file["model_info"];
  const std::string loss = loss_of(info);
  const Outputs outputs = outputs_of(info, loss, dimensions_of(file, trees));
  CatboostFeatures features(file);
  TreeModel::Parts parts{{Rules::scikit_learn,
                          features.columns(),
                          std::vector<double>(outputs.count),
                          {.rounds_to_float32 = true, .absent_is_zero = true}},
                         rules_of(file, loss, outputs),
                         even_rounds(std::ssize(trees), 1)};
  for (Index t = 0; t < std::ssize(trees); ++t) {
    parts.trees.add(read_numbered_tree(t, [&] {
      return is_symmetric ? TreeReader(features, outputs).symmetric(trees[t])
                          : TreeReader(features, outputs).nested(trees[t]);
    }));
  }
  parts.encoder = features.take_encoder();
  ModelFile model{TreeModel(std::move(parts)), "catboost", loss, features.names,
                  features.categorical};
  if (info.has("class_params")) model.notes["class_params"] = info["class_params"].json();
  return model;
}

}  // namespace hasten::formats
