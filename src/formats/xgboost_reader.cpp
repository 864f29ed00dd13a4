#include <cmath>
#include <ranges>

#include "formats/readers.hpp"
#include "formats/xgboost_model.hpp"
#include "formats/xgboost_trees.hpp"

namespace hasten {
namespace {

using formats::Field;

Index integer_or(const Field& object, const char* key, Index absent) {
  return object.has(key) ? object[key].integer() : absent;
}

/// One number for all outputs, or from XGBoost 3.1 on a list in brackets.
std::vector<float> read_base_scores(const Field& field, Index outputs) {
  std::string_view text = field.text();
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<float> scores;
  for (const auto part : std::views::split(text, ',')) {
    const formats::Json number = std::string(part.begin(), part.end());
    scores.push_back(Field(number, "base_score").real());
  }
  if (scores.size() == 1) scores.resize(outputs, float{scores[0]});
  if (std::ssize(scores) != outputs) field.refuse("does not have one value per output");
  return scores;
}

CategoryLabels read_labels(const Field& source) {
  CategoryLabels labels;
  // From 3.5 on, the bytes of texts have a name of their own.
  auto values = source[source.has("utf8_bytes") ? "utf8_bytes" : "values"].each(&Field::integer);
  if (!source.has("offsets")) {
    const Index type = source["type"].integer32() - Index{formats::first_integer_type};
    if (type < 0 || type >= 8) source["type"].refuse("is not a type of integer");
    labels = {{}, std::move(values), 1 << (type / 2), type % 2 == 0};
    // Unsigned labels are stored as signed ones of their size.
    for (std::int64_t& label : labels.integers) {
      if (!labels.is_signed && labels.integer_bytes < 8)
        label &= (std::int64_t{1} << (8 * labels.integer_bytes)) - 1;
    }
    return labels;
  }
  const auto offsets = source["offsets"].each(&Field::integer);
  if (!offsets.empty() && (!std::ranges::is_sorted(offsets) || offsets.front() != 0 ||
                           offsets.back() != std::ssize(values)))
    source["offsets"].refuse("does not fit the labels");
  for (std::size_t k = 1; k < offsets.size(); ++k)
    labels.texts.emplace_back(values.begin() + offsets[k - 1], values.begin() + offsets[k]);
  return labels;
}

/// An array that is absent, empty, or has an item for each feature.
template <class Read>
auto per_feature(const Field& owner, const char* key, Index features, Read read) {
  const bool any = owner.has(key) && !owner[key].items().empty();
  return any ? owner[key].each(read, features) : decltype(owner.each(read))();
}

/// The parts of a file that every kind of booster has.
struct Learner {
  explicit Learner(const Field& file)
      : file(file),
        learner(file["learner"]),
        booster(learner["gradient_booster"]),
        forest(booster) {
    const std::string kind = booster["name"].text();
    if (kind == "gblinear") throw InvalidInput("linear models (gblinear) are not supported");
    if (kind != "gbtree" && kind != "dart") booster["name"].refuse("is not a kind of booster");
    forest = (kind == "dart" && booster.has("gbtree") ? booster["gbtree"] : booster)["model"];
    const Field sizes = learner["learner_model_param"];
    features = sizes["num_feature"].integer32();
    outputs =
        std::max({integer_or(sizes, "num_class", 0), integer_or(sizes, "num_target", 1), Index{1}});
    if (outputs > formats::most_outputs) sizes.refuse("has more than 2^20 outputs");
    base_scores = read_base_scores(sizes["base_score"], outputs);
    objective = learner["objective"]["name"].text();
    const Field counts = forest["gbtree_model_param"];
    trees = forest["trees"].items();
    if (counts["num_trees"].integer() != std::ssize(trees))
      counts["num_trees"].refuse("is not the number of trees");
    tree_outputs = forest["tree_info"].each(&Field::integer, trees.size());
    if (counts.has("num_parallel_tree")) parallel_trees = counts["num_parallel_tree"].integer32();
    for (const auto& [name, value] : learner["attributes"].members())
      attributes[name] = value.text();
    if (forest.has("cats")) categories = per_feature(forest["cats"], "enc", features, read_labels);
    if (attributes.erase(formats::sound_labels) == 0 && formats::has_wide_letters(categories) &&
        is_before({3, 4}))
      throw InvalidInput(
          "the model has category labels that are not ASCII, which XGBoost before 3.4 stores "
          "wrongly");
  }

  [[nodiscard]] bool is_before(const std::vector<Index>& version) const {
    return file["version"].each(&Field::integer) < version;
  }

  [[nodiscard]] bool is_dart() const {
    return booster["name"].text() == "dart" || booster.has("weight_drop") ||
           forest.has("weight_drop");
  }

  [[nodiscard]] std::vector<std::string> of_features(const char* key) const {
    return per_feature(learner, key, features, &Field::text);
  }

  [[nodiscard]] Tree tree(Index number) const {
    if (trees[number]["id"].integer() != number) trees[number]["id"].refuse("is out of order");
    Tree tree = formats::read_xgboost_tree(trees[number]);
    tree.output = tree_outputs[number];
    return tree;
  }

  [[nodiscard]] std::vector<Index> round_starts() const {
    if (forest.has("iteration_indptr")) return forest["iteration_indptr"].each(&Field::integer);
    return even_rounds(std::ssize(trees), parallel_trees * outputs);
  }

  Field file;
  Field learner;
  Field booster;
  Field forest;
  Index features = 0;
  Index outputs = 0;
  Index parallel_trees = 1;
  std::string objective;
  std::vector<float> base_scores;
  std::vector<Field> trees;
  std::vector<Index> tree_outputs;
  std::map<std::string, std::string> attributes;
  std::vector<CategoryLabels> categories;
};

void require_known_fields(const Learner& source) {
  source.file.allow_only("learner version");
  source.learner.allow_only(
      "attributes feature_names feature_types gradient_booster learner_model_param objective");
  source.learner["learner_model_param"].allow_only(
      "base_score boost_from_average num_class num_feature num_target");
  source.learner["objective"].allow_only(
      "name aft_loss_param expectile_loss_param lambda_rank_param lambdarank_param ti+ tj- "
      "poisson_regression_param pseduo_huber_param pseudo_huber_param quantile_loss_param "
      "reg_loss_param softmax_multiclass_param tweedie_regression_param");
  source.booster.allow_only("gbtree model name weight_drop");
  if (source.booster.has("gbtree")) source.booster["gbtree"].allow_only("model name");
  source.forest.allow_only("cats gbtree_model_param iteration_indptr tree_info trees weight_drop");
  source.forest["gbtree_model_param"].allow_only("num_parallel_tree num_trees size_leaf_vector");
  if (source.forest.has("cats"))
    source.forest["cats"].allow_only("enc feature_segments sorted_idx");
}

constexpr std::string_view expectile_objective = "reg:expectileerror";

std::vector<double> intercepts_of(const Learner& source) {
  std::vector<float> bases = source.base_scores;
  constexpr float least = 1e-6F;
  if (source.objective == expectile_objective) {
    for (std::size_t k = bases.size() - 1; k > 0; --k) {
      const float gap = std::max(bases[k] - bases[k - 1] - least, least);
      bases[k] = gap + std::log(-std::expm1(-gap));
    }
    return {bases.begin(), bases.end()};
  }
  const Link link = formats::xgboost_objective(source.objective).link;
  for (float& base : bases) {
    if (link == Link::sigmoid && base >= 0 && base <= 1 && !source.is_before({3, 2}))
      base = std::clamp(base, least, 1 - least);
  }
  return formats::intercepts_of(link, bases);
}

Response response_of(const Learner& source) {
  if (source.objective == expectile_objective) return Response::expectiles;
  if (source.objective == "multi:softmax") return Response::class_number;
  if (source.objective == "reg:quantileerror" && !source.is_before({3, 4})) return Response::sorted;
  return response_of(formats::xgboost_objective(source.objective).link);
}

std::vector<float> dart_weights(const Learner& source) {
  std::vector<float> weights;
  if (source.is_dart()) {
    const Field field =
        (source.forest.has("weight_drop") ? source.forest : source.booster)["weight_drop"];
    weights = field.each(&Field::real);
    if (weights.size() > source.trees.size()) field.refuse("has more weights than there are trees");
  }
  weights.resize(source.trees.size(), 1);
  return weights;
}

void scale_leaves(Tree& tree, float weight) {
  for (TreeNode& node : tree.nodes) {
    if (node.is_leaf()) node.value = static_cast<float>(node.value) * weight;
  }
  for (double& value : tree.leaf_vectors) value = static_cast<float>(value) * weight;
}

}  // namespace

ModelFile formats::read_xgboost_file(const Field& file) {
  const Learner source(file);
  if (source.is_before({1, 6}))
    throw InvalidInput("the model is from an XGBoost before 1.6: save it again with a later one");
  hasten::require_known_fields(source);
  TreeModel::Parts parts{{Rules::xgboost, source.features, hasten::intercepts_of(source), {}}};
  parts.output.response = response_of(source);
  parts.round_starts = source.round_starts();
  const std::vector<float> weights = dart_weights(source);
  const bool has_old_categories = source.is_before({1, 7, 3});
  const bool explains_vectors = !source.is_before({3, 3});
  Index members_left = Index{1} << 26;
  for (Index t = 0; t < std::ssize(source.trees); ++t) {
    parts.trees.add(read_numbered_tree(t, [&] {
      require_known_fields(source.trees[t]);
      Tree tree = source.tree(t);
      scale_leaves(tree, weights[t]);
      if (has_old_categories) send_unknown_categories_as_missing(tree, members_left);
      if (tree.width > 1 && !explains_vectors)
        parts.shap_refusal = "XGBoost before 3.3 has no SHAP values for vector leaves";
      return tree;
    }));
  }
  std::vector<Index> categorical;
  for (Index j = 0; const std::string& type : source.of_features("feature_types")) {
    if (type == "c") categorical.push_back(j);
    ++j;
  }
  return {TreeModel(std::move(parts)),
          "xgboost",
          source.objective,
          source.of_features("feature_names"),
          categorical,
          source.categories,
          source.attributes};
}

XgboostModel read_xgboost(std::string_view bytes) {
  const formats::Document document = formats::parse_document(bytes, 32);
  const Learner source(Field(*document, "the file"));
  XgboostModel model(source.objective, source.features, source.base_scores);
  for (const auto& [group, parameters] : source.learner["objective"].members()) {
    if (!parameters.is_object() ||
        group != formats::xgboost_objective(model.objective()).parameter_group)
      continue;
    for (const auto& [name, value] : parameters.members())
      model.objective_parameters[name] = value.text();
  }
  model.parallel_trees = source.parallel_trees;
  model.is_dart = source.is_dart();
  model.attributes = source.attributes;
  model.feature_names = source.of_features("feature_names");
  model.feature_types = source.of_features("feature_types");
  model.categories = source.categories;
  for (Index t = 0; t < std::ssize(source.trees); ++t) {
    model.trees.add(formats::read_numbered_tree(t, [&] { return source.tree(t); }));
    if (model.trees.trees().back().width > 1)
      throw InvalidInput("trees with vector leaves (multi_output_tree) are not supported");
  }
  model.trees.set_weights(dart_weights(source));
  if (even_rounds(std::ssize(source.trees), source.parallel_trees * source.outputs) !=
      source.round_starts())
    throw InvalidInput("rounds with different numbers of trees are not supported");
  return model;
}

}  // namespace hasten
