#include <ranges>

#include "formats/json_reader.hpp"
#include "formats/xgboost_model.hpp"
#include "hasten/xgboost_format.hpp"

namespace hasten {
namespace {

using formats::Field;

constexpr Index most_outputs = Index{1} << 20;

Index integer_or(const Field& object, const char* key, Index absent) {
  return object.has(key) ? object[key].integer() : absent;
}

template <class Read>
auto sized(const Field& array, std::size_t size, Read read) {
  auto values = array.each(read);
  if (values.size() != size)
    array.refuse("has " + std::to_string(values.size()) + " items, and not " +
                 std::to_string(size));
  return values;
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

void read_category_sets(const Field& source, Tree& tree) {
  const auto members = source["categories"].each(&Field::integer32);
  const auto nodes = source["categories_nodes"].each(&Field::integer);
  const auto firsts = sized(source["categories_segments"], nodes.size(), &Field::integer);
  const auto sizes = sized(source["categories_sizes"], nodes.size(), &Field::integer);
  const auto types = sized(source["split_type"], tree.nodes.size(), &Field::integer);
  Index used = 0;
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    if (nodes[k] < 0 || nodes[k] >= std::ssize(tree.nodes))
      source["categories_nodes"].refuse("names a node that does not exist");
    if (firsts[k] != used || sizes[k] < 0 || sizes[k] > std::ssize(members) - used)
      source["categories_segments"].refuse("does not fit the categories");
    tree.nodes[nodes[k]].category_set = static_cast<std::int32_t>(k);
    tree.category_sets.emplace_back(
        std::vector(members.begin() + used, members.begin() + used + sizes[k]));
    used += sizes[k];
  }
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (!tree.nodes[i].is_leaf() && types[i] != (tree.nodes[i].category_set >= 0 ? 1 : 0))
      source["split_type"].refuse("does not fit the categories");
  }
}

Tree read_tree(const Field& source) {
  if (integer_or(source["tree_param"], "size_leaf_vector", 1) > 1)
    throw InvalidInput("trees with vector leaves (multi_output_tree) are not supported");
  const auto size = static_cast<std::size_t>(source["tree_param"]["num_nodes"].integer());
  const auto lefts = sized(source["left_children"], size, &Field::integer32);
  const auto rights = sized(source["right_children"], size, &Field::integer32);
  const auto features = sized(source["split_indices"], size, &Field::integer32);
  const auto missing_left = sized(source["default_left"], size, &Field::integer);
  const auto values = sized(source["split_conditions"], size, &Field::real);
  const auto weights = sized(source["base_weights"], size, &Field::real);
  const auto gains = sized(source["loss_changes"], size, &Field::real);
  const auto covers = sized(source["sum_hessian"], size, &Field::real);
  Tree tree;
  for (std::size_t i = 0; i < size; ++i) {
    if (lefts[i] < 0 && (lefts[i] != -1 || rights[i] != -1))
      source["left_children"].refuse("leaves a node with one child");
    tree.nodes.push_back({.value = values[i],
                          .feature = features[i],
                          .children = {lefts[i], rights[i]},
                          .missing_left = missing_left[i] != 0});
    tree.records.push_back({weights[i], gains[i], covers[i]});
  }
  if (source.has("split_type")) read_category_sets(source, tree);
  return tree;
}

CategoryLabels read_labels(const Field& source) {
  CategoryLabels labels;
  auto values = source["values"].each(&Field::integer);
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
  return any ? sized(owner[key], features, read) : decltype(owner.each(read))();
}

void read_forest(const Field& forest, XgboostModel& model) {
  const std::vector<Field> trees = forest["trees"].items();
  const auto outputs = sized(forest["tree_info"], trees.size(), &Field::integer);
  const Field sizes = forest["gbtree_model_param"];
  if (sizes["num_trees"].integer() != std::ssize(trees))
    sizes["num_trees"].refuse("is not the number of trees");
  model.parallel_trees =
      sizes.has("num_parallel_tree") ? sizes["num_parallel_tree"].integer32() : 1;
  const Index per_round = model.parallel_trees * model.trees.outputs();
  if (per_round < 1 || std::ssize(trees) % per_round != 0)
    forest["trees"].refuse("does not make whole rounds");
  if (forest.has("iteration_indptr")) {
    const auto starts = forest["iteration_indptr"].each(&Field::integer);
    for (Index round = 0; round < std::ssize(starts); ++round) {
      if (starts[round] != round * per_round)
        throw InvalidInput("rounds with different numbers of trees are not supported");
    }
  }
  for (Index t = 0; t < std::ssize(trees); ++t) {
    if (trees[t]["id"].integer() != t) trees[t]["id"].refuse("is out of order");
    Tree tree = read_tree(trees[t]);
    tree.output = outputs[t];
    model.trees.add(std::move(tree));
  }
  if (forest.has("cats"))
    model.categories = per_feature(forest["cats"], "enc", model.trees.features(), read_labels);
}

}  // namespace

XgboostModel read_xgboost(std::string_view bytes) {
  const formats::Json document = formats::parse_document(bytes);
  const Field learner = Field(document, "the file")["learner"];
  const Field booster = learner["gradient_booster"];
  const std::string kind = booster["name"].text();
  if (kind == "gblinear") throw InvalidInput("linear models (gblinear) are not supported");
  if (kind != "gbtree" || booster["model"].has("weight_drop"))
    throw InvalidInput("only gbtree models are supported, and not dart");

  const Field sizes = learner["learner_model_param"];
  const Index features = sizes["num_feature"].integer32();
  const Index outputs =
      std::max({integer_or(sizes, "num_class", 0), integer_or(sizes, "num_target", 1), Index{1}});
  if (outputs > most_outputs) sizes.refuse("has more than 2^20 outputs");
  XgboostModel model(learner["objective"]["name"].text(), features,
                     read_base_scores(sizes["base_score"], outputs));
  for (const auto& [group, parameters] : learner["objective"].members()) {
    if (!parameters.is_object() ||
        group != formats::xgboost_objective(model.objective()).parameter_group)
      continue;
    for (const auto& [name, value] : parameters.members())
      model.objective_parameters[name] = value.text();
  }
  for (const auto& [name, value] : learner["attributes"].members())
    model.attributes[name] = value.text();
  model.feature_names = per_feature(learner, "feature_names", features, &Field::text);
  model.feature_types = per_feature(learner, "feature_types", features, &Field::text);
  read_forest(booster["model"], model);
  if (model.attributes.erase(formats::sound_labels) == 0 &&
      formats::has_wide_letters(model.categories) &&
      Field(document, "the file")["version"].each(&Field::integer) < std::vector<Index>{3, 4})
    throw InvalidInput(
        "the model has category labels that are not ASCII, which XGBoost before 3.4 stores "
        "wrongly");
  return model;
}

}  // namespace hasten
