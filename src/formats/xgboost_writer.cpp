// The layout is that of XGBoost 3.2.
#include <bit>
#include <limits>
#include <numeric>
#include <utility>

#include "formats/json_writer.hpp"
#include "formats/xgboost_model.hpp"
#include "hasten/errors.hpp"

namespace hasten {
namespace {

using formats::JsonWriter;
using Texts = std::map<std::string, std::string>;

void write_texts(JsonWriter& out, const Texts& texts) {
  out.object([&] {
    for (const auto& [key, value] : texts) out[key].text(value);
  });
}

void write_texts(JsonWriter& out, const std::vector<std::string>& texts) {
  out.array(std::ssize(texts), [&](Index i) { out.text(texts[i]); });
}

template <class T>
void write_as(JsonWriter& out, const std::vector<std::int64_t>& values) {
  out.numbers(std::vector<T>(values.begin(), values.end()));
}

void write_labels(JsonWriter& out, const CategoryLabels& labels) {
  if (!labels.integers.empty()) {
    const int size = std::countr_zero(static_cast<unsigned>(labels.integer_bytes));
    if (size > 3) throw InvalidInput("integer labels have 1, 2, 4 or 8 bytes");
    out["type"].integer(formats::first_integer_type + 2 * size + (labels.is_signed ? 0 : 1));
    // XGBoost 3.2 reads no typed array of unsigned integers.
    if (!labels.is_signed)
      return out["values"].array(std::ssize(labels.integers),
                                 [&](Index i) { out.integer(labels.integers[i]); });
    const std::array writers{write_as<std::int8_t>, write_as<std::int16_t>, write_as<std::int32_t>,
                             write_as<std::int64_t>};
    return writers[size](out["values"], labels.integers);
  }
  std::vector<std::int32_t> offsets(labels.texts.empty() ? 0 : 1);
  std::vector<std::int8_t> letters;
  for (const std::string& text : labels.texts) {
    letters.insert(letters.end(), text.begin(), text.end());
    if (!std::in_range<std::int32_t>(letters.size()))
      throw InvalidInput("a feature's labels take more than 2 GB");
    offsets.push_back(static_cast<std::int32_t>(letters.size()));
  }
  out["offsets"].numbers(offsets);
  out["values"].numbers(letters);
}

/// The order in which XGBoost searches a feature's labels.
std::vector<std::int32_t> sorted_order(const CategoryLabels& labels) {
  std::vector<std::int32_t> order(labels.texts.size() + labels.integers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::int32_t a, std::int32_t b) {
    if (labels.integers.empty()) return labels.texts[a] < labels.texts[b];
    const std::int64_t flip = labels.is_signed ? 0 : std::numeric_limits<std::int64_t>::min();
    return (labels.integers[a] ^ flip) < (labels.integers[b] ^ flip);
  });
  return order;
}

void write_categories(JsonWriter& out, const std::vector<CategoryLabels>& categories) {
  std::vector<std::int32_t> segments(categories.empty() ? 0 : 1);
  std::vector<std::int32_t> orders;
  out["enc"].array(std::ssize(categories), [&](Index j) {
    out.object([&] { write_labels(out, categories[j]); });
    std::ranges::copy(sorted_order(categories[j]), std::back_inserter(orders));
    segments.push_back(static_cast<std::int32_t>(orders.size()));
  });
  out["feature_segments"].numbers(segments);
  out["sorted_idx"].numbers(orders);
}

void write_category_sets(JsonWriter& out, const Tree& tree) {
  std::vector<std::int32_t> members;
  std::vector<std::int32_t> nodes;
  std::vector<std::int64_t> firsts;
  std::vector<std::int64_t> sizes;
  for (std::int32_t i = 0; i < std::ssize(tree.nodes); ++i) {
    if (tree.nodes[i].category_set < 0) continue;
    const auto& set = tree.category_sets[tree.nodes[i].category_set].members();
    nodes.push_back(i);
    firsts.push_back(std::ssize(members));
    members.insert(members.end(), set.begin(), set.end());
    // XGBoost refuses an empty set, so that gets a category which no data has.
    if (set.empty()) members.push_back(category_limit - 1);
    sizes.push_back(std::ssize(members) - firsts.back());
  }
  out["categories"].numbers(members);
  out["categories_nodes"].numbers(nodes);
  out["categories_segments"].numbers(firsts);
  out["categories_sizes"].numbers(sizes);
}

void write_tree(JsonWriter& out, const Tree& tree, Index id, Index features) {
  const auto column = [&]<class T>(const char* key, T, const auto& value_of) {
    std::vector<T> values;
    values.reserve(tree.nodes.size());
    for (std::size_t i = 0; i < tree.nodes.size(); ++i)
      values.push_back(static_cast<T>(
          value_of(tree.nodes[i], tree.records.empty() ? NodeRecord{} : tree.records[i])));
    out[key].numbers(values);
  };
  using Node = const TreeNode&;
  using Record = const NodeRecord&;
  column("base_weights", float{},
         [](Node node, Record record) { return node.is_leaf() ? node.value : record.weight; });
  column("default_left", std::uint8_t{}, [](Node node, Record) { return node.missing_left; });
  column("left_children", std::int32_t{}, [](Node node, Record) { return node.children[0]; });
  column("right_children", std::int32_t{}, [](Node node, Record) { return node.children[1]; });
  column("loss_changes", float{},
         [](Node node, Record record) { return node.is_leaf() ? 0 : record.gain; });
  column("split_conditions", float{}, [](Node node, Record) { return node.value; });
  column("split_indices", std::int32_t{}, [](Node node, Record) { return node.feature; });
  column("split_type", std::uint8_t{}, [](Node node, Record) { return node.category_set >= 0; });
  column("sum_hessian", float{}, [](Node, Record record) { return record.cover; });
  write_category_sets(out, tree);
  std::vector<std::int32_t> parents(tree.nodes.size());
  parents[0] = std::numeric_limits<std::int32_t>::max();
  for (std::int32_t i = 0; i < std::ssize(parents); ++i) {
    if (!tree.nodes[i].is_leaf())
      parents[tree.nodes[i].children[0]] = parents[tree.nodes[i].children[1]] = i;
  }
  out["parents"].numbers(parents);
  out["id"].integer(id);
  write_texts(out["tree_param"], Texts{{"num_deleted", "0"},
                                       {"num_feature", std::to_string(features)},
                                       {"num_nodes", std::to_string(parents.size())},
                                       {"size_leaf_vector", "1"}});
}

void write_forest(JsonWriter& out, const XgboostModel& model) {
  const auto trees = model.trees.trees();
  const Index count = std::ssize(trees);
  const Index per_round = model.parallel_trees * model.trees.outputs();
  if (per_round < 1 || count % per_round != 0)
    throw InvalidInput("the trees do not make whole rounds");
  out["cats"].object([&] { write_categories(out, model.categories); });
  write_texts(out["gbtree_model_param"],
              Texts{{"num_parallel_tree", std::to_string(model.parallel_trees)},
                    {"num_trees", std::to_string(count)}});
  out["iteration_indptr"].array(count / per_round + 1,
                                [&](Index round) { out.integer(round * per_round); });
  out["tree_info"].array(count, [&](Index t) { out.integer(trees[t].output); });
  out["trees"].array(count, [&](Index t) {
    out.object([&] { write_tree(out, trees[t], t, model.trees.features()); });
  });
}

void write_booster(JsonWriter& out, const XgboostModel& model) {
  const auto write_gbtree = [&] {
    out["model"].object([&] { write_forest(out, model); });
    out["name"].text("gbtree");
  };
  const auto trees = model.trees.trees();
  if (!model.is_dart &&
      std::ranges::all_of(trees, [](const Tree& tree) { return tree.weight == 1; }))
    return write_gbtree();
  out["gbtree"].object(write_gbtree);
  out["name"].text("dart");
  // XGBoost reads no typed array here.
  out["weight_drop"].array(std::ssize(trees), [&](Index t) { out.real(trees[t].weight); });
}

void write_learner(JsonWriter& out, const XgboostModel& model) {
  Texts attributes = model.attributes;
  if (formats::has_wide_letters(model.categories)) attributes.emplace(formats::sound_labels, "1");
  write_texts(out["attributes"], attributes);
  write_texts(out["feature_names"], model.feature_names);
  write_texts(out["feature_types"], model.feature_types);
  out["gradient_booster"].object([&] { write_booster(out, model); });
  std::string base_scores;
  for (const float score : model.base_scores())
    base_scores.append(base_scores.empty() ? "[" : ",").append(formats::real_text(score));
  const std::string outputs = std::to_string(model.trees.outputs());
  const bool has_classes = model.link() == Link::softmax;
  write_texts(out["learner_model_param"],
              Texts{{"base_score", base_scores + "]"},
                    {"boost_from_average", "1"},
                    {"num_class", has_classes ? outputs : "0"},
                    {"num_feature", std::to_string(model.trees.features())},
                    {"num_target", has_classes ? "1" : outputs}});
  out["objective"].object([&] {
    out["name"].text(model.objective());
    const std::string_view group = formats::xgboost_objective(model.objective()).parameter_group;
    if (!group.empty()) write_texts(out[group], model.objective_parameters);
  });
}

}  // namespace

std::string write_xgboost(const XgboostModel& model, Encoding encoding) {
  JsonWriter out(encoding);
  out.object([&] {
    out["learner"].object([&] { write_learner(out, model); });
    out["version"].array(3, [&](Index i) { out.integer(std::array{3, 2, 0}[i]); });
  });
  return out.take();
}

}  // namespace hasten
