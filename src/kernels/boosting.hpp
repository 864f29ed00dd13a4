// The state of a fit lives in the backend. The driver enqueues steps, and merges across ranks what
// they have summed; every such sum is of integers.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/blocks.hpp"
#include "core/order_free_sum.hpp"
#include "core/parallel.hpp"
#include "hasten/boosting.hpp"
#include "kernels/boosting/curves.hpp"
#include "kernels/boosting/frontier.hpp"
#include "kernels/boosting/row_numbers.hpp"
#include "kernels/interface.hpp"
#include "kernels/trees.hpp"

namespace hasten {

// Here each block's X is in the backend's memory or the host's.

inline bool is_weighted(LabelledBlocks blocks) {
  return std::ranges::any_of(blocks,
                             [](const LabelledRows& block) { return !block.weights.empty(); });
}

/// The rows of each query, counted across the blocks.
inline std::vector<Range> queries_of(LabelledBlocks blocks) {
  std::vector<Range> queries;
  for (const LabelledRows& block : blocks) {
    for (const Index size : block.query_sizes)
      queries.push_back({queries.empty() ? 0 : queries.back().end(), size});
  }
  return queries;
}

/// How many values each of a range of columns stores.
std::vector<Index> column_sizes(const Context& context, LabelledBlocks blocks, Range columns);

/// One part of every block, end to end, as float32 or float64. If a row has several values, their
/// columns come one after another.
Buffer<char> joined(const Context& context, LabelledBlocks blocks, Doubles LabelledRows::* part,
                    DType dtype, Index columns = 1);

/// Whether a leaf's value comes from its residuals, and not from Newton's step.
constexpr bool refits_leaves(Loss loss) { return loss == Loss::absolute || loss == Loss::quantile; }

/// Whether new trees reach the training rows' scores by a walk through X, and not leaf by leaf as
/// they are grown. All trees of a round must refit their leaves to the scores from before it.
inline bool walks_training_rows(const BoostingParameters& parameters) {
  return parameters.dropout.drops() ||
         (parameters.parallel_trees > 1 && refits_leaves(parameters.objective.loss));
}

/// Whether a draw of rows works on a copy of the gradients, since other trees have yet to draw.
inline bool draws_from_copy(const BoostingParameters& parameters) {
  return parameters.parallel_trees > 1 && parameters.sampling.rows < 1;
}

/// Weights as integers: times a power of two, rounded up. Without weights, each row counts one.
template <class T>
std::int64_t fixed_weight(std::span<const T> weights, Index row, double scale) {
  return weights.empty() ? 1 : static_cast<std::int64_t>(__builtin_ceil(weights[row] * scale));
}

/// A value, and the weight of its group's values below it and up to it.
struct RankedValue {
  Index group = 0;
  double value = 0;
  std::int64_t below = 0;
  std::int64_t through = 0;
};

/// Groups of weighted values, such as columns or leaves. Rows that weigh nothing are left out.
class SortedGroups : public Interface {
 public:
  virtual std::vector<std::int64_t> total_weights() = 0;
  /// How many rows of each group had no value, whatever their weight.
  virtual std::vector<std::int64_t> missing_rows() = 0;
  /// For each group, up to most[group] of its distinct values, from the lowest.
  virtual std::vector<std::vector<double>> distinct(std::span<const Index> most) = 0;
  /// Fills in each value's weights.
  virtual void weigh(std::span<RankedValue> queries) = 0;
  /// Finds the lowest value at which the weight reaches `through`, and weighs it.
  virtual void select(std::span<RankedValue> queries) = 0;
};

struct FeatureBins {
  Index first_cut = 0;
  std::int32_t count = 0;  ///< Of bins for values. A missing value's code is the next.
  std::int8_t monotone = 0;
  bool categorical = false;
  bool may_be_missing = true;
};

inline Index code_count(const FeatureBins& feature) {
  return feature.count + (feature.may_be_missing ? 1 : 0);
}
/// Whether some split on a feature could part its rows.
inline bool can_split(const FeatureBins& feature) { return code_count(feature) > 1; }

/// A numerical value's bin is the number of cuts that it goes right of; the last cut is only for
/// splitting missing values from all others. A categorical feature's cuts are its categories.
struct Bins {
  std::vector<FeatureBins> features;
  std::vector<double> cuts;

  [[nodiscard]] Doubles cuts_of(Index feature) const {
    return Doubles(cuts).subspan(features[feature].first_cut, features[feature].count);
  }
};

/// The weights of one tree, for `Scores::reweigh`.
struct Reweighing {
  float before = 0;  ///< In the exact sums.
  float after = 0;
  float shown = 0;  ///< In the scores.
};

/// The running scores of a set of rows.
class Scores : public Interface {
 public:
  /// To the rows' margins, if they have any.
  virtual void reset(Doubles intercepts) = 0;
  virtual void add_trees(std::span<const Tree> trees) = 0;
  /// Under XGBoost's rules: starts exact sums from the scores, in fixed point. Each output's scale
  /// is a power of two from 2^-125 to 2^125.
  virtual void start_sums(std::span<const float> scales) = 0;
  /// Changes the trees' weights in the exact sums. The scores of their outputs become those sums,
  /// but with the shown weights. The trees come output after output, and their own weights are 1.
  virtual void reweigh(std::span<const Tree> trees, std::span<const Reweighing> weights) = 0;
  /// `out` is in the backend's memory, and has a column for each output.
  virtual void read(Link link, const MutableDenseView& out) = 0;
  /// The weighted sum of the terms of a metric that is a mean over rows or over queries.
  virtual OrderFreeSum sum_metric(const Metric& metric) = 0;
  /// The local rows' curve, for predictions rounded to float32 and weights times `weight_scale`.
  /// A backend whose scores are in host memory leaves this to the driver.
  virtual std::optional<Curve> curve(const Metric& /*metric*/, Index /*output*/,
                                     double /*weight_scale*/) {
    return std::nullopt;
  }
};

/// sqrt(gradient² + hessian² / 10), as in Ibragimov and Gusev's "Minimal variance sampling" (2019).
template <class Real>
HASTEN_SHARED Real importance_of(GradientPair pair) {
  return root_of(Real(pair.gradient) * pair.gradient + 0.1 * Real(pair.hessian) * pair.hessian);
}

/// Which rows a tree is grown on.
template <class Real>
struct BasicRowDraw {
  std::uint64_t key = 0;
  RowNumbers numbers{};
  Real share = 1.0;
  /// If positive, a row's chance is instead its importance over this, and divides its gradients.
  Real certain_importance = 0.0;

  /// Whether a local row is drawn. If not, its pair becomes zero.
  HASTEN_SHARED bool draws(Index row, GradientPair& pair) const {
    Real chance = share;
    float factor = 1;
    if (certain_importance > 0) {
      chance = importance_of<Real>(pair) / certain_importance;
      factor = static_cast<float>(1 / at_most(at_least(chance, 0x1p-53), 1.0));
    }
    const bool drawn = keyed_uniform<Real>(key, numbers.of(row)) < chance;
    factor *= static_cast<float>(drawn);
    pair = {pair.gradient * factor, pair.hessian * factor};
    return drawn;
  }
};

using RowDraw = BasicRowDraw<double>;

/// In fixed point: the gradients, the hessians, the sizes of both, and the rows drawn.
using GradientTotals = std::array<std::int64_t, 5>;

/// One pair per training row and output.
class Gradients : public Interface {
 public:
  /// `key` and `numbers` serve for drawing a ranking's pairs.
  virtual void compute(std::uint64_t key, const RowNumbers& numbers, double query_scale) = 0;
  /// Both are in the backend's memory, and have a column for each output.
  virtual void assign(const DenseView& gradients, const DenseView& hessians) = 0;
  /// The sum of the importances below `limit`, and the number of the others.
  virtual std::pair<OrderFreeSum, Index> sum_importance(Index output, double limit) = 0;
  /// Chooses the rows of the next tree. For that tree, the others' gradients are zero.
  virtual void draw(Index output, const RowDraw& draw) = 0;
  /// The bits of the largest float32 sizes of gradient and hessian. NaN is above infinity.
  virtual std::array<std::int64_t, 2> largest(Index output) = 0;
  virtual GradientTotals sum(Index output, FixedScale scale) = 0;
};

struct TreeSetup {
  Index output = 0;
  FixedScale scale{};
  SplitRules rules{};
  Sums totals{};
  Index rows = 0;
  std::uint64_t key = 0;
};

struct GrownTree {
  std::vector<GrowingNode> nodes;
  std::vector<std::vector<std::int32_t>> right_bins;  ///< For each node with a categorical split.
  std::int32_t last_committed = none;
};

/// Sums integers in the backend's memory over the ranks, in place.
using Merge = std::function<void(std::span<std::int64_t>)>;

/// One tree at a time. A step of the frontier is: build, merge_histograms, evaluate, select,
/// partition, merge_rows. Steps after the last do nothing, and only merges and reads wait for them.
class Grower : public Interface {
 public:
  virtual void start(const TreeSetup& setup) = 0;
  /// The histograms of the new nodes that subtraction does not give, from the local rows. A rank
  /// that works alone may evaluate them at once, while they are in its cache.
  virtual void build() = 0;
  virtual void merge_histograms(const Merge& merge) = 0;
  /// Subtracts, and finds each new node's best split.
  virtual void evaluate() = 0;
  virtual void select() = 0;
  /// Divides the rows of the chosen nodes between their children, and counts them.
  virtual void partition() = 0;
  virtual void merge_rows(const Merge& merge) = 0;
  virtual bool is_finished() = 0;
  /// Runs a step as often as is worth doing before `is_finished`. Every call must give the same
  /// step, whose kernels may be recorded once and replayed.
  virtual void repeat(const std::function<void()>& step) = 0;

  virtual GrownTree read() = 0;
  /// Label minus score, for the drawn rows of the given nodes.
  virtual std::unique_ptr<SortedGroups> sort_residuals(std::span<const std::int32_t> leaves,
                                                       double weight_scale) = 0;
  /// Adds a value to the scores of each leaf's rows, drawn or not.
  virtual void add_leaves(std::span<const std::int32_t> leaves, Doubles values) = 0;
};

struct TrainingSetup {
  const BoostingParameters& parameters;
  const Bins& bins;
  bool counts_rows = false;  ///< Histograms need a third sum.
  Index rows = 0;            ///< On all ranks.
};

/// What the histograms' size allows. It is the same on every rank.
inline GrowthLimits growth_limits(const TreeOptions& options, Index bytes_per_histogram) {
  const auto limit = [](Index value) {
    constexpr Index most = Index{1} << 28;
    return static_cast<std::int32_t>(value > 0 ? std::min(value, most) : most);
  };
  const bool by_gain = options.growth == Growth::lossguide;
  const bool order_matters = options.max_leaves > 0 || options.choose_features;
  const std::int32_t slots =
      std::clamp<Index>(options.histogram_bytes / bytes_per_histogram, 2, 2048);
  return {!order_matters ? NodeOrder::newest_first
          : by_gain      ? NodeOrder::by_gain
                         : NodeOrder::by_level,
          limit(options.max_depth),
          limit(options.max_leaves),
          options.choose_features ? 1 : std::max(slots / 8, 1),
          slots,
          1 + limit(options.max_leaves) / 16};
}

struct Training {
  std::unique_ptr<Scores> scores;
  std::unique_ptr<Gradients> gradients;
  std::unique_ptr<Grower> grower;
  std::vector<std::int64_t> has_missing;  ///< For each dense feature, among the local rows.
};

class BoostingKernels : public Interface {
 public:
  /// Throws if a value is infinite as a float32.
  virtual void require_no_infinity(const Table& X) = 0;
  /// How many columns from `first` on to sort at once, so as to need no more memory than training.
  virtual Index columns_per_sort(LabelledBlocks blocks, Index first, Rules rules) = 0;
  /// The values as `rules` reads them.
  virtual std::unique_ptr<SortedGroups> sort_columns(LabelledBlocks blocks, Range columns,
                                                     Rules rules, double weight_scale,
                                                     const SpillOptions& spill) = 0;
  /// The blocks and the parameters outlive what these two return.
  virtual std::unique_ptr<Scores> score(LabelledBlocks blocks,
                                        const BoostingParameters& parameters) = 0;
  virtual Training train(LabelledBlocks blocks, const TrainingSetup& setup) = 0;
};

}  // namespace hasten
