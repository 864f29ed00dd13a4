// Gradient boosting on histograms. Gradients are summed as integers, and random draws are keyed by
// the seed, the tree and the row's number, so the trees do not depend on threads, blocks or ranks.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "hasten/objective.hpp"

namespace hasten {

/// Rows and what is known of them. All but X is in host memory. A GPU reads an X in host memory
/// piece by piece, so that need not fit on it.
struct LabelledRows {
  Table X;
  Doubles labels{};   ///< The objective's `labels_per_row`, row after row.
  Doubles weights{};  ///< Optional. A query weighs as much as its first row.
  Doubles margins{};  ///< Optional, in place of the intercepts: per row and output, row after row.
  /// For ranking: the runs of rows that are compared. They count on from block to block, so a query
  /// may reach into the rank's next block, if that has the next rows.
  std::span<const Index> query_sizes{};
  /// As in `Block`, but only X is fetched.
  Index first_row = -1;
  std::function<Table()> fetch{};

  [[nodiscard]] Table values() const { return fetch ? fetch() : X; }
};

/// A rank's part of a set of rows: at least one block. All have the same columns, format and
/// optional parts.
using LabelledBlocks = std::span<const LabelledRows>;

/// On the CPU, binned rows that take more than `memory_limit` bytes are kept in a file in `folder`,
/// and read a part at a time. Zero is no limit.
struct SpillOptions {
  Index memory_limit = 0;
  std::string folder{};
};

inline constexpr Index most_bins = 65535;

struct BinningOptions {
  /// At 256, a feature with missing values has one fewer, so that it still fits a byte.
  Index max_bins = 256;
  /// Empty, or for each feature: -1 if it is numerical, or else how many categories it is declared
  /// to have. Those that no row has are sent where missing values go.
  std::vector<Index> categories{};
  /// For scikit-learn's rules: each feature's thresholds, as `percentile_cuts` gives them.
  std::vector<std::vector<double>> cuts{};
};

enum class Growth : std::uint8_t { depthwise, lossguide };
enum class RowSampling : std::uint8_t { uniform, gradient_based };

/// Given the features split on from the root down to a node, names those that it may split on.
using FeatureChooser = std::function<std::vector<std::int32_t>(const std::vector<std::int32_t>&)>;

struct TreeOptions {
  Growth growth = Growth::depthwise;
  Index max_depth = 6;   ///< Zero is no limit.
  Index max_leaves = 0;  ///< Zero is no limit.
  double l1 = 0;
  double l2 = 1;
  double min_gain = 0;
  double min_child_weight = 1;
  Index min_child_rows = 0;
  double max_step = 0;  ///< Zero is no limit.
  /// XGBoost's rules: with fewer categories than the first, one is split from the rest; otherwise a
  /// split sets apart fewer than the second.
  Index one_hot_below = 4;
  Index max_split_categories = 64;
  std::vector<std::int8_t> monotone{};  ///< Empty, or -1, 0 or 1 for each feature.
  /// Features on a path from the root must all be in one of these groups, if there are any.
  std::vector<std::vector<std::int32_t>> interactions{};
  /// Optional. It is asked for each node in the order of scikit-learn's search.
  FeatureChooser choose_features{};
  /// Beyond this, histograms are dropped and built again. Two are always kept.
  Index histogram_bytes = Index{256} << 20;
};

struct SamplingOptions {
  std::uint64_t seed = 0;
  double rows = 1;
  RowSampling method = RowSampling::uniform;
  /// Each is a share of the features that the one before it left.
  double features_by_tree = 1;
  double features_by_level = 1;
  double features_by_node = 1;
  std::vector<double> feature_weights{};  ///< Empty, or each feature's relative chance.
};

/// DART (Rashmi and Gilad-Bachrach, 2015). A round is fitted without some of the earlier trees, and
/// then shares their weight. It follows XGBoost's rules.
struct DropoutOptions {
  double rate = 0;  ///< A tree's chance of being dropped.
  double skip = 0;  ///< A round's chance of dropping none.
  bool at_least_one = false;
  bool by_weight = false;  ///< Chances are in proportion to the trees' weights.
  bool as_forest = false;  ///< A new tree counts as much as all the dropped ones, and not as one.

  [[nodiscard]] bool drops() const { return skip < 1 && (rate > 0 || at_least_one); }
};

struct BoostingParameters {
  Rules rules = Rules::xgboost;
  Objective objective{};
  BinningOptions binning{};
  TreeOptions tree{};
  SamplingOptions sampling{};
  SpillOptions spill{};
  /// For each output in a round. They are grown from the same gradients, and share the learning
  /// rate.
  Index parallel_trees = 1;
  DropoutOptions dropout{};
};

/// A fit in progress, for one thread at a time. The rows and the context's communicator and monitor
/// must outlive it. Once a method has thrown, it may only be destroyed.
class Trainer {
 public:
  /// Bins the first set of rows, which is trained on. The others are only scored.
  Trainer(const Context& context, std::span<const LabelledBlocks> sets,
          BoostingParameters parameters);
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  ~Trainer();

  /// A hash of the training rows' number, bins, weight and mean label, the same however they are
  /// split.
  [[nodiscard]] std::uint64_t fingerprint() const;
  /// The constant scores with which the library of `rules` would start.
  [[nodiscard]] std::vector<double> estimate_intercepts() const;
  /// Starts from a model's scores. It may have no trees yet. Call this before what follows.
  void start(const Ensemble& model);
  /// Chooses the trees that the next round drops, as `boost` otherwise does. Until that returns,
  /// the training rows' scores lack them, which is what the caller's own derivatives need.
  void drop_trees(double learning_rate);
  /// Grows the trees of a round, output after output. `Loss::custom` needs the derivatives, with a
  /// column for each output.
  std::vector<Tree> boost(double learning_rate, const DenseView& gradients = {},
                          const DenseView& hessians = {});
  /// With dropout, the present weights of all trees, the first model's included. Otherwise none.
  [[nodiscard]] std::span<const float> tree_weights() const;

  [[nodiscard]] double measure(Index set, const Metric& metric) const;
  /// Writes a column for each output.
  void predict(Index set, Link link, const MutableDenseView& out) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// All rounds in one call, from the estimated intercepts. Its scores need the objective's `Link`.
Ensemble fit_boosted_trees(const Context& context, LabelledBlocks rows,
                           const BoostingParameters& parameters, Index rounds,
                           double learning_rate);

/// The thresholds of scikit-learn's `HistGradientBoosting` for each column of a dense X, from the
/// given rows, or from all if there are none. Weights are those of the rows used. As there, a
/// percentile next to an infinite value makes a last threshold of NaN.
std::vector<std::vector<double>> percentile_cuts(const Context& context, const DenseView& X,
                                                 std::span<const Index> rows, Doubles weights,
                                                 Index max_bins);

}  // namespace hasten
