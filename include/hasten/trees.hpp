// A sum of decision trees, whoever trained it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "hasten/context.hpp"

namespace hasten {

/// Whose arithmetic and tie rules a model follows.
enum class Rules : std::uint8_t {
  xgboost,       ///< Features and scores are float32; x < threshold goes left.
  scikit_learn,  ///< Features and scores are float64; x <= threshold goes left.
};

/// How a model reads its features, beyond what its `Rules` say.
struct InputRules {
  bool rounds_to_float32 = false;  ///< Always so under XGBoost's rules.
  bool absent_is_zero = false;     ///< Otherwise an absent sparse entry is missing.
  /// Of a value that is infinite as the model reads it.
  bool refuses_infinity = false;
  bool refuses_nan = false;
  /// In a dense table, values no further from zero than `tiny_value` are zero.
  bool flushes_tiny = false;
  /// A value between -1 and 0 is the category 0, and not out of range.
  bool truncates_categories = false;
};

inline constexpr float tiny_value = 1e-35F;

/// Category numbers are below this, where float32 still holds every integer.
inline constexpr std::int32_t category_limit = 1 << 24;

class CategorySet {
 public:
  explicit CategorySet(std::vector<std::int32_t> members);
  /// Bit i of word w stands for the category 32 w + i.
  static CategorySet of_bits(std::span<const std::uint32_t> words);

  /// In rising order.
  [[nodiscard]] const std::vector<std::int32_t>& members() const { return members_; }
  /// A fraction is dropped; a value that is out of range is in no set.
  [[nodiscard]] bool contains(double value) const {
    if (!(value >= 0 && value < category_limit)) return false;
    const auto number = static_cast<std::int32_t>(value);
    return number < 256 ? (small_[number / 64] >> (number % 64) & 1) != 0
                        : std::ranges::binary_search(members_, number);
  }

 private:
  std::array<std::uint64_t, 4> small_{};
  std::vector<std::int32_t> members_;
};

struct TreeNode {
  double value = 0;  ///< A leaf's score, or a split's threshold.
  std::int32_t feature = 0;
  std::array<std::int32_t, 2> children{-1, -1};  ///< Left and right; a leaf has none.
  std::int32_t category_set = -1;                ///< If there is one, its members go right.
  bool missing_left = false;
  bool zero_missing = false;  ///< Values no further from zero than `tiny_value` are missing too.
  std::int32_t leaf_number = -1;  ///< What `predict_leaves` gives; if negative, the node's place.

  [[nodiscard]] bool is_leaf() const { return children[0] < 0; }
};

/// What training knew of a node. Prediction needs none of it.
struct NodeRecord {
  double weight = 0;  ///< The node's Newton step, before the learning rate.
  double gain = 0;    ///< Of the best split found; -1 if there was none.
  double cover = 0;   ///< The sum of the hessians.
  Index rows = 0;
  std::int32_t bin = 0;  ///< The last that goes left.
};

struct LinearTerm {
  std::int32_t feature = 0;
  double coefficient = 0;
};

/// Takes the place of a leaf's value, unless the feature of some term is NaN.
struct LinearLeaf {
  double constant = 0;
  std::vector<LinearTerm> terms{};
};

/// The root is the first node.
struct Tree {
  std::vector<TreeNode> nodes{};
  std::vector<NodeRecord> records{};  ///< One per node, or none.
  std::vector<CategorySet> category_sets{};
  Index output = 0;
  Index width = 1;  ///< The tree adds to so many outputs, from `output` on.
  /// If the width is above one: that many scores for each leaf, in the order of `nodes`.
  std::vector<double> leaf_vectors{};
  std::vector<LinearLeaf> linear_leaves{};  ///< One for each leaf, in that order, or none.
  float weight = 1;  ///< Multiplies the scores of leaves that are not linear.
};

class LayoutCache;  // Internal.

/// Holds only trees that are safe to walk.
class Ensemble {
 public:
  /// One intercept per output. Under XGBoost's rules, the first form refuses infinite features.
  Ensemble(Rules rules, Index features, std::vector<double> intercepts);
  Ensemble(Rules rules, Index features, std::vector<double> intercepts, InputRules input);

  /// Throws `InvalidInput` if a node is reached twice, or names a node, feature or set that does
  /// not exist.
  void add(Tree tree);
  /// Keeps the trees with the given numbers, in that order.
  void keep(std::span<const Index> numbers);
  /// Throws `InvalidInput` unless there is a finite weight for each tree.
  void set_weights(std::span<const float> weights);

  [[nodiscard]] Rules rules() const { return rules_; }
  [[nodiscard]] const InputRules& input() const { return input_; }
  [[nodiscard]] Index features() const { return features_; }
  [[nodiscard]] Index outputs() const { return std::ssize(intercepts_); }
  [[nodiscard]] Doubles intercepts() const { return intercepts_; }
  [[nodiscard]] std::span<const Tree> trees() const { return trees_; }

 private:
  friend struct detail::Access;

  Rules rules_;
  InputRules input_;
  Index features_;
  std::vector<double> intercepts_;
  std::vector<Tree> trees_;
  std::shared_ptr<LayoutCache> layouts_;
};

/// For each feature, sums over the splits on it.
struct SplitTotals {
  std::vector<double> count;
  std::vector<double> gain;
  std::vector<double> cover;
};

SplitTotals split_totals(const Ensemble& model);

/// What turns scores into predictions.
enum class Link : std::uint8_t { identity, sigmoid, exponential, softmax, step };

struct PredictOptions {
  Index first_tree = 0;
  Index end_tree = -1;  ///< Negative means all that follow.
  Link link = Link::identity;
  /// If not empty, replaces the intercepts: one value per row and output, row after row.
  Doubles margins{};
};

/// Writes a row of predictions for each row of X. NaN is a missing value. What the model's
/// `InputRules` refuse is `InvalidInput`.
void predict(const Context& context, const Ensemble& model, const Table& X,
             const PredictOptions& options, const MutableDenseView& out);

/// Writes the number of the leaf that each row reaches in each chosen tree, row after row.
void predict_leaves(const Context& context, const Ensemble& model, const Table& X,
                    const PredictOptions& options, const LabelsView& out);

}  // namespace hasten
