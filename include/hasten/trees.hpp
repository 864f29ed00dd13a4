// A sum of decision trees, whoever trained it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "hasten/context.hpp"

namespace hasten {

/// Whose arithmetic and tie rules a model follows.
enum class Rules : std::uint8_t {
  xgboost,       ///< Features and scores are float32; x < threshold goes left.
  scikit_learn,  ///< Features and scores are float64; x <= threshold goes left.
};

/// Category numbers are below this, where float32 still holds every integer.
inline constexpr std::int32_t category_limit = 1 << 24;

class CategorySet {
 public:
  explicit CategorySet(std::vector<std::int32_t> members);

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

/// The root is the first node.
struct Tree {
  std::vector<TreeNode> nodes{};
  std::vector<NodeRecord> records{};  ///< One per node, or none.
  std::vector<CategorySet> category_sets{};
  Index output = 0;
};

/// Holds only trees that are safe to walk.
class Ensemble {
 public:
  /// One intercept per output.
  Ensemble(Rules rules, Index features, std::vector<double> intercepts);

  /// Throws `InvalidInput` if a node is reached twice, or names a node, feature or set that does
  /// not exist.
  void add(Tree tree);
  /// Keeps the trees with the given numbers, in that order.
  void keep(std::span<const Index> numbers);

  [[nodiscard]] Rules rules() const { return rules_; }
  [[nodiscard]] Index features() const { return features_; }
  [[nodiscard]] Index outputs() const { return std::ssize(intercepts_); }
  [[nodiscard]] Doubles intercepts() const { return intercepts_; }
  [[nodiscard]] std::span<const Tree> trees() const { return trees_; }

 private:
  Rules rules_;
  Index features_;
  std::vector<double> intercepts_;
  std::vector<Tree> trees_;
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

/// Writes a row of predictions for each row of X. NaN and absent entries are missing values. Under
/// XGBoost's rules, a value that is infinite as a float32 is `InvalidInput`.
void predict(const Context& context, const Ensemble& model, const Table& X,
             const PredictOptions& options, const MutableDenseView& out);

/// Writes the number of the leaf that each row reaches in each chosen tree, row after row.
void predict_leaves(const Context& context, const Ensemble& model, const Table& X,
                    const PredictOptions& options, std::span<std::int32_t> out);

}  // namespace hasten
