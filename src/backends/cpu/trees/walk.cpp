#include "backends/cpu/trees/walk.hpp"

#include <cmath>
#include <limits>

namespace hasten::cpu {
namespace {

constexpr double missing = std::numeric_limits<double>::quiet_NaN();

template <Rules Rule, bool Categorical, class In>
bool goes_right(const Tree& tree, const TreeNode& node, In stored) {
  const double value = Rule == Rules::xgboost ? static_cast<float>(stored) : stored;
  bool right = Rule == Rules::xgboost ? value >= node.value : !(value <= node.value);
  if (Categorical && node.category_set >= 0)
    right = tree.category_sets[node.category_set].contains(value);
  return (right & !std::isnan(value)) | (std::isnan(value) & !node.missing_left);
}

template <class In, Rules Rule>
void decide_rows(const Tree& tree, const DenseView& X, std::uint32_t* masks) {
  for (const TreeNode& node : tree.nodes) {
    const auto* values = static_cast<const In*>(X.address(0, node.feature));
    std::uint32_t mask = 0;
    for (Index i = node.is_leaf() ? -1 : X.rows - 1; i >= 0; --i)
      mask = 2 * mask + goes_right<Rule, true>(tree, node, values[i * X.row_stride]);
    *masks++ = mask;
  }
}

/// `Rows` walks go side by side, without branches, so that their loads overlap.
template <class In, Rules Rule, bool Categorical, int Rows>
void walk_together(const Tree& tree, const DenseView& X, Index first, std::int32_t* leaves) {
  const TreeNode* nodes = tree.nodes.data();
  const In* values = static_cast<const In*>(X.data) + first * X.row_stride;
  std::int32_t at[Rows] = {};
  for (std::int32_t all_done = 0; all_done >= 0;) {
    all_done = -1;
    for (int r = 0; r < Rows; ++r) {
      const TreeNode& node = nodes[at[r]];
      const bool right = goes_right<Rule, Categorical>(
          tree, node, values[r * X.row_stride + node.feature * X.column_stride]);
      const std::int32_t next = node.children[right];
      const std::int32_t stays = next >> 31;
      at[r] = (at[r] & stays) | (next & ~stays);
      all_done &= next;
    }
  }
  std::copy_n(at, Rows, leaves + first);
}

template <class In, Rules Rule, bool Categorical>
void walk_rows(const Tree& tree, const DenseView& X, std::int32_t* leaves) {
  constexpr int together = 16;
  Index i = 0;
  for (; i + together <= X.rows; i += together)
    walk_together<In, Rule, Categorical, together>(tree, X, i, leaves);
  for (; i < X.rows; ++i) walk_together<In, Rule, Categorical, 1>(tree, X, i, leaves);
}

template <class In, Rules Rule>
void walk_rows(const Tree& tree, const DenseView& X, std::int32_t* leaves) {
  (tree.category_sets.empty() ? walk_rows<In, Rule, false> : walk_rows<In, Rule, true>)(tree, X,
                                                                                        leaves);
}

}  // namespace

Chunks Walker::runs(const Table& X, std::span<const Tree> trees) {
  constexpr Index steps_per_tree = 32;
  constexpr Index spread_values = Index{1} << 20;
  const Index most =
      X.is_sparse() ? std::clamp<Index>(spread_values / X.columns(), 1, 128) : scored_run;
  Chunks chunks = chunks_by_cost(X.rows(), steps_per_tree * std::ssize(trees), 128);
  chunks.step = std::min(chunks.step, most);
  return chunks;
}

void Walker::load(const Table& X, Range rows) {
  if (!X.is_sparse()) {
    rows_ = X.dense().slice_rows(rows.first, rows.count);
    return;
  }
  for (Index i = 0; i < loaded_.rows; ++i)
    for_each_entry(loaded_, i,
                   [&](Index j, double) { spread_[i * loaded_.columns + j] = missing; });
  loaded_ = X.sparse().slice_rows(rows.first, rows.count);
  spread_.resize(std::max(std::ssize(spread_), rows.count * X.columns()), missing);
  for (Index i = 0; i < loaded_.rows; ++i)
    for_each_entry(loaded_, i,
                   [&](Index j, double value) { spread_[i * loaded_.columns + j] = value; });
  rows_ = row_major(spread_.data(), rows.count, X.columns());
}

std::span<const std::int32_t> Walker::walk(const Tree& tree, Rules rules) {
  with_type(rows_.dtype, [&]<class In>(In) {
    if (rules == Rules::xgboost)
      walk_rows<In, Rules::xgboost>(tree, rows_, leaves_.data());
    else
      walk_rows<In, Rules::scikit_learn>(tree, rows_, leaves_.data());
  });
  return std::span(leaves_).first(rows_.rows);
}

void Walker::decide(const Tree& tree, Rules rules, std::vector<std::uint32_t>& masks) const {
  masks.resize(tree.nodes.size());
  with_type(rows_.dtype, [&]<class In>(In) {
    (rules == Rules::xgboost ? decide_rows<In, Rules::xgboost>
                             : decide_rows<In, Rules::scikit_learn>)(tree, rows_, masks.data());
  });
}

}  // namespace hasten::cpu
