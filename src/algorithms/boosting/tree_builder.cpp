#include "algorithms/boosting/tree_builder.hpp"

#include <deque>

namespace hasten::algorithms {
namespace {

/// Declared categories that no training row had go where missing values do.
CategorySet right_categories(std::span<const std::int32_t> right_bins, Doubles known,
                             Index declared, bool missing_left) {
  std::vector<std::int32_t> members;
  for (const std::int32_t bin : right_bins)
    members.push_back(static_cast<std::int32_t>(known[bin]));
  auto next = known.begin();
  for (std::int32_t category = 0; !missing_left && category < declared; ++category) {
    if (next != known.end() && *next == category)
      ++next;
    else
      members.push_back(category);
  }
  return CategorySet(std::move(members));
}

}  // namespace

BuiltTree build_tree(const GrownTree& grown, const TrainingSetup& setup, const SplitRules& rules,
                     std::span<const std::int64_t> has_missing) {
  const bool scikit_learn = rules.rules == Rules::scikit_learn;
  const std::vector<GrowingNode>& nodes = grown.nodes;
  const bool is_full =
      std::ranges::count_if(nodes, &GrowingNode::committed) + 1 == setup.parameters.tree.max_leaves;
  struct Visit {
    std::int32_t node;
    std::int32_t parent_place;
    int side;
  };
  BuiltTree built;
  Tree& tree = built.tree;
  // scikit-learn numbers its nodes depth first, and XGBoost level by level.
  for (std::deque<Visit> waiting{{0, none, 0}}; !waiting.empty();) {
    const Visit visit = waiting.front();
    waiting.pop_front();
    const GrowingNode& node = nodes[visit.node];
    const Split& split = node.split;
    const auto place = static_cast<std::int32_t>(tree.nodes.size());
    if (visit.node != 0) tree.nodes[visit.parent_place].children[visit.side] = place;
    // The last split's children may have been searched early, which must not show.
    const bool shows_gain = !is_full || node.parent != grown.last_committed;
    const auto kept = [&](double value) {
      return scikit_learn ? value : static_cast<float>(value);
    };
    tree.records.push_back({kept(node.value), shows_gain ? kept(split.gain) : no_gain,
                            kept(rules.hessian(node.sums)), node.rows});
    TreeNode& made = tree.nodes.emplace_back(TreeNode{node.value});
    if (!node.committed) {
      built.leaves.push_back(visit.node);
      built.places.push_back(place);
      continue;
    }

    const Doubles cuts = setup.bins.cuts_of(split.feature);
    made.feature = split.feature;
    made.missing_left = scikit_learn && has_missing[split.feature] == 0
                            ? nodes[node.left].rows > nodes[node.left + 1].rows
                            : split.missing_left;
    tree.records.back().bin = split.bin;
    if (setup.bins.features[split.feature].categorical) {
      made.value = 0;
      made.category_set = static_cast<std::int32_t>(tree.category_sets.size());
      tree.category_sets.push_back(
          right_categories(grown.right_bins[visit.node], cuts,
                           setup.parameters.binning.categories[split.feature], made.missing_left));
    } else {
      made.value = cuts[split.bin];
    }
    waiting.insert(scikit_learn ? waiting.begin() : waiting.end(),
                   {{node.left, place, 0}, {node.left + 1, place, 1}});
  }
  return built;
}

}  // namespace hasten::algorithms
