#include "hasten/trees.hpp"

#include <bit>
#include <cmath>
#include <string>

#include "core/layout_cache.hpp"
#include "hasten/errors.hpp"

namespace hasten {

CategorySet::CategorySet(std::vector<std::int32_t> members) : members_(std::move(members)) {
  std::ranges::sort(members_);
  members_.erase(std::ranges::unique(members_).begin(), members_.end());
  for (const std::int32_t member : members_) {
    if (member < 0 || member >= category_limit)
      throw InvalidInput("the category number " + std::to_string(member) + " is out of range");
    if (member < 256) small_[member / 64] |= std::uint64_t{1} << (member % 64);
  }
}

CategorySet CategorySet::of_bits(std::span<const std::uint32_t> words) {
  if (std::ssize(words) > category_limit / 32)
    throw InvalidInput("a set has category numbers that are out of range");
  std::vector<std::int32_t> members;
  for (std::int32_t first = 0; const std::uint32_t word : words) {
    for (std::uint32_t bits = word; bits != 0; bits &= bits - 1)
      members.push_back(first + std::countr_zero(bits));
    first += 32;
  }
  return CategorySet(std::move(members));
}

Ensemble::Ensemble(Rules rules, Index features, std::vector<double> intercepts)
    : Ensemble(rules, features, std::move(intercepts),
               {.refuses_infinity = rules == Rules::xgboost}) {}

Ensemble::Ensemble(Rules rules, Index features, std::vector<double> intercepts, InputRules input)
    : rules_(rules),
      input_(input),
      features_(features),
      intercepts_(std::move(intercepts)),
      layouts_(std::make_shared<LayoutCache>()) {
  input_.rounds_to_float32 |= rules == Rules::xgboost;
  if (features < 1 || intercepts_.empty())
    throw InvalidInput("a model needs at least one feature and one output");
  if (!std::ranges::all_of(intercepts_, [](double value) { return std::isfinite(value); }))
    throw InvalidInput("a model's intercept is NaN or infinite");
}

void Ensemble::add(Tree tree) {
  const auto require = [&](bool condition, const char* fault) {
    if (!condition) throw InvalidInput("tree " + std::to_string(trees_.size()) + " " + fault);
  };
  const Index size = std::ssize(tree.nodes);
  require(size > 0, "has no nodes");
  require(std::isfinite(tree.weight), "has a weight that is NaN or infinite");
  require(tree.records.empty() || std::ssize(tree.records) == size,
          "lacks the statistics of some nodes");
  require(tree.output >= 0 && tree.width > 0 && tree.width <= outputs() - tree.output,
          "adds to an output that does not exist");
  const Index leaves = std::ranges::count_if(tree.nodes, &TreeNode::is_leaf);
  require(std::ssize(tree.leaf_vectors) == (tree.width > 1 ? leaves * tree.width : 0),
          "does not have one vector for each leaf");
  require(tree.linear_leaves.empty() || (std::ssize(tree.linear_leaves) == leaves &&
                                         tree.width == 1 && rules_ != Rules::xgboost),
          "has linear models that do not fit its leaves");
  for (const LinearLeaf& leaf : tree.linear_leaves) {
    for (const LinearTerm& term : leaf.terms)
      require(term.feature >= 0 && term.feature < features_,
              "has a linear model of a feature that does not exist");
  }
  std::vector<bool> reached(size);
  reached[0] = true;
  for (TreeNode& node : tree.nodes) {
    if (node.is_leaf()) {
      node = {.value = node.value, .leaf_number = node.leaf_number};
      continue;
    }
    require(node.feature >= 0 && node.feature < features_,
            "splits on a feature that does not exist");
    require(node.category_set < std::ssize(tree.category_sets),
            "names a set of categories that does not exist");
    for (const std::int32_t child : node.children) {
      require(child >= 0 && child < size, "names a node that does not exist");
      require(!reached[child], "reaches a node twice");
      reached[child] = true;
    }
  }
  layouts_ = std::make_shared<LayoutCache>();
  trees_.push_back(std::move(tree));
}

void Ensemble::keep(std::span<const Index> numbers) {
  std::vector<Tree> kept;
  for (const Index number : numbers) {
    if (number < 0 || number >= std::ssize(trees_))
      throw InvalidInput("a chosen tree does not exist");
    kept.push_back(trees_[number]);
  }
  layouts_ = std::make_shared<LayoutCache>();
  trees_ = std::move(kept);
}

void Ensemble::set_weights(std::span<const float> weights) {
  if (weights.size() != trees_.size() ||
      !std::ranges::all_of(weights, [](float weight) { return std::isfinite(weight); }))
    throw InvalidInput("each tree needs a finite weight");
  layouts_ = std::make_shared<LayoutCache>();
  for (std::size_t t = 0; t < weights.size(); ++t) trees_[t].weight = weights[t];
}

SplitTotals split_totals(const Ensemble& model) {
  const std::vector<double> zeros(model.features());
  SplitTotals totals{zeros, zeros, zeros};
  for (const Tree& tree : model.trees()) {
    for (std::size_t i = 0; i < tree.nodes.size(); ++i) {
      if (tree.nodes[i].is_leaf()) continue;
      const NodeRecord record = tree.records.empty() ? NodeRecord{} : tree.records[i];
      ++totals.count[tree.nodes[i].feature];
      totals.gain[tree.nodes[i].feature] += record.gain;
      totals.cover[tree.nodes[i].feature] += record.cover;
    }
  }
  return totals;
}

}  // namespace hasten
