#include "api/boosting_checks.hpp"

#include <atomic>
#include <cmath>
#include <limits>
#include <sstream>

#include "api/checks.hpp"
#include "core/parallel.hpp"
#include "kernels/boosting.hpp"
#include "kernels/boosting/ranking.hpp"

namespace hasten {
namespace {

/// The values of some rows, and the threads to check them on.
struct RowValues {
  const Context& context;
  Doubles values;
  Index per_row = 1;
};

template <class IsValid>
void require_each(RowValues checked, const char* what, const std::string& rule,
                  const IsValid& is_valid) {
  const Doubles values = checked.values;
  std::atomic<bool> all_valid = true;
  parallel_for(checked.context, chunks_by_cost(std::ssize(values), 1), [&](Range rows, int) {
    if (!std::ranges::all_of(values.subspan(rows.first, rows.count), is_valid)) all_valid = false;
  });
  if (all_valid) return;
  const auto found = std::ranges::find_if_not(values, is_valid);
  std::ostringstream message;
  const Index place = found - values.begin();
  message << "the " << what << " of row " << place / checked.per_row;
  if (checked.per_row > 1) message << ", column " << place % checked.per_row << ",";
  message << " is " << *found << ", but must be " << rule;
  throw InvalidInput(message.str());
}

void require_whole_labels(RowValues labels, Index most, const std::string& purpose) {
  require_each(
      labels, "label", "a whole number from 0 to " + std::to_string(most) + " for " + purpose,
      [&](double label) {
        return label >= 0 && label <= static_cast<double>(most) && label == std::floor(label);
      });
}

void require_relevance(RowValues labels, const RankingOptions& options) {
  if (options.exponential_gain)
    return require_whole_labels(labels, static_cast<Index>(most_relevance),
                                "NDCG with exponential gain");
  require_each(labels, "label", "at least 0 for NDCG", [](double label) { return label >= 0; });
}

void require_shares(RowValues labels, const std::string& purpose) {
  require_each(labels, "label", "from 0 to 1 for " + purpose,
               [](double label) { return label >= 0 && label <= 1; });
}

void require_intervals(Doubles bounds) {
  for (std::size_t row = 0; row < bounds.size() / 2; ++row) {
    const double lower = bounds[2 * row];
    const double upper = bounds[2 * row + 1];
    if (lower <= upper && lower <= std::numeric_limits<float>::max() &&
        upper >= std::numeric_limits<float>::denorm_min())
      continue;
    std::ostringstream message;
    message << "the bounds of row " << row << " are " << lower << " and " << upper
            << ", but as float32 the upper must be above 0 and not below the lower, and the lower "
               "must be below infinity";
    throw InvalidInput(message.str());
  }
}

void check_labels(RowValues labels, const Objective& objective) {
  switch (objective.loss) {
    case Loss::squared_log:
      return require_each(labels, "label", "above -1 for the squared log error",
                          [](double label) { return label > -1; });
    case Loss::logistic:
      return require_shares(labels, "the logistic loss");
    case Loss::hinge:
      return require_whole_labels(labels, 1, "the hinge loss");
    case Loss::softmax:
      return require_whole_labels(labels, objective.outputs - 1, "softmax");
    case Loss::poisson:
    case Loss::tweedie:
      return require_each(labels, "label", "at least 0 for the Poisson and Tweedie losses",
                          [](double label) { return label >= 0; });
    case Loss::gamma:
      return require_each(labels, "label", "above 0 for the gamma loss",
                          [](double label) { return label > 0; });
    case Loss::ndcg:
      return require_relevance(labels, objective.ranking);
    case Loss::map:
      return require_whole_labels(labels, 1, "MAP");
    default:
      return;
  }
}

bool is_share(double value) { return value > 0 && value <= 1; }
bool is_size(double value) { return value >= 0 && std::isfinite(value); }

void check_objective(const Objective& objective, Rules rules) {
  const Loss loss = objective.loss;
  require(objective.outputs >= (loss == Loss::softmax ? 2 : 1),
          "the objective has too few outputs or classes");
  const bool is_survival = loss == Loss::cox || loss == Loss::aft;
  const bool shares_label = loss == Loss::softmax || loss == Loss::quantile;
  require(objective.targets == 1 || !(shares_label || is_survival || objective.ranks()),
          "this objective takes one target");
  require(objective.outputs == objective.targets ||
              (objective.targets == 1 && (shares_label || loss == Loss::custom)),
          "this objective has one output for each target");
  require(objective.noise_scale >= 1e-30 && objective.noise_scale <= 1e30,
          "the scale of the noise must be from 1e-30 to 1e30");
  require(rules == Rules::xgboost || (objective.targets == 1 && !is_survival),
          "several targets and survival follow XGBoost's rules");
  require(loss != Loss::quantile || std::ssize(objective.quantiles) == objective.outputs,
          "there must be one quantile per output");
  require(std::ranges::all_of(objective.quantiles,
                              [](double level) { return level >= 0 && level <= 1; }),
          "a quantile must be from 0 to 1");
  require(is_size(objective.huber_slope) && objective.huber_slope > 0,
          "Huber's slope must be positive");
  require(objective.tweedie_power >= 1 && objective.tweedie_power < 2,
          "Tweedie's power must be at least 1 and below 2");
  require(is_size(objective.positive_weight) && is_size(objective.poisson_damping),
          "the positive weight and Poisson's damping must not be negative");
  require(objective.ranking.pairs > 0, "ranking needs at least one pair per row");
  require(!objective.ranks() || rules == Rules::xgboost, "ranking follows XGBoost's rules");
}

void check_binning(const BinningOptions& binning, Rules rules, Index features) {
  require(binning.max_bins >= 2 && binning.max_bins <= most_bins, "there must be 2 to 65535 bins");
  require(binning.categories.empty() || std::ssize(binning.categories) == features,
          "each feature needs a type");
  require(
      std::ranges::all_of(binning.categories, [](Index count) { return count <= category_limit; }),
      "a feature declares more than 2^24 categories");
  require(std::ssize(binning.cuts) == (rules == Rules::scikit_learn ? features : 0),
          "scikit-learn's rules, and no others, need each feature's cuts");
  for (const std::vector<double>& cuts : binning.cuts)
    require(std::ssize(cuts) < most_bins && std::ranges::is_sorted(cuts),
            "a feature's cuts must rise, and be fewer than 65535");
}

void check_tree(const BoostingParameters& parameters, Index features) {
  const TreeOptions& tree = parameters.tree;
  require(std::min({tree.max_depth, tree.max_leaves, tree.min_child_rows, tree.one_hot_below,
                    tree.max_split_categories}) >= 0,
          "a tree's limits must not be negative");
  require(std::ranges::all_of(
              std::array{tree.l1, tree.l2, tree.min_gain, tree.min_child_weight, tree.max_step},
              is_size),
          "a tree's penalties must be finite, and not negative");
  require(tree.monotone.empty() || std::ssize(tree.monotone) == features,
          "each feature needs a monotone constraint");
  for (Index j = 0; j < std::ssize(tree.monotone); ++j) {
    require(std::abs(tree.monotone[j]) <= 1, "a monotone constraint must be -1, 0 or 1");
    require(tree.monotone[j] == 0 || parameters.binning.categories.empty() ||
                parameters.binning.categories[j] < 0,
            "a categorical feature cannot have a monotone constraint");
  }
  for (const auto& group : tree.interactions) {
    require(std::ranges::all_of(group, [&](Index j) { return j >= 0 && j < features; }),
            "an interaction constraint names a feature that does not exist");
  }
}

/// Says which block an error's row number counts in.
void for_each_block(LabelledBlocks blocks, const std::function<void(const LabelledRows&)>& check) {
  for (const LabelledRows& block : blocks) {
    try {
      check(block);
    } catch (const InvalidInput& error) {
      if (blocks.size() == 1) throw;
      throw InvalidInput("in block " + std::to_string(&block - blocks.data()) + ", " +
                         error.what());
    }
  }
}

void check_block(const Context& context, const LabelledRows& rows,
                 const BoostingParameters& parameters) {
  const Index count = rows.X.rows();
  const bool xgboost = parameters.rules == Rules::xgboost;
  require(!rows.X.is_sparse() || (xgboost && parameters.tree.min_child_rows == 0),
          "sparse input needs XGBoost's rules, and no least number of rows");
  const RowValues labels{context, rows.labels, parameters.objective.labels_per_row()};
  require_size(rows.labels, count * labels.per_row, "the vector of labels");
  require_size_or_empty(rows.weights, count, "the vector of weights");
  require_margins(rows.margins, count * parameters.objective.outputs);
  const double most =
      xgboost ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  const std::string finite = xgboost ? "finite as a float32" : "finite";
  if (parameters.objective.loss == Loss::aft)
    require_intervals(rows.labels);
  else
    require_each(labels, "label", finite, [&](double label) { return std::abs(label) <= most; });
  require_each({context, rows.weights}, "weight", finite + " and not negative",
               [&](double weight) { return weight >= 0 && weight <= most; });
  check_labels(labels, parameters.objective);
}

}  // namespace

void check_parameters(const BoostingParameters& parameters, Index features) {
  require(features > 0 && features <= std::numeric_limits<std::int32_t>::max(),
          "X must have 1 to 2^31 - 1 columns");
  check_objective(parameters.objective, parameters.rules);
  check_binning(parameters.binning, parameters.rules, features);
  check_tree(parameters, features);
  require(parameters.spill.memory_limit >= 0, "the memory limit must not be negative");
  const DropoutOptions& dropout = parameters.dropout;
  require(dropout.rate >= 0 && dropout.rate <= 1 && dropout.skip >= 0 && dropout.skip <= 1,
          "the chances of dropout must be from 0 to 1");
  require(parameters.parallel_trees >= 1 &&
              parameters.parallel_trees <=
                  std::numeric_limits<std::int32_t>::max() / parameters.objective.outputs,
          "a round must have 1 to 2^31 - 1 trees");
  require(
      parameters.rules == Rules::xgboost || (parameters.parallel_trees == 1 && !dropout.drops()),
      "parallel trees and dropout follow XGBoost's rules");
  const SamplingOptions& sampling = parameters.sampling;
  require(std::ranges::all_of(std::array{sampling.rows, sampling.features_by_tree,
                                         sampling.features_by_level, sampling.features_by_node},
                              is_share),
          "a sampling share must be above 0 and at most 1");
  require_size_or_empty(sampling.feature_weights, features, "the vector of feature weights");
  require(std::ranges::all_of(sampling.feature_weights, is_size),
          "the feature weights must be finite, and not negative");
}

void check_rows(const Context& context, LabelledBlocks blocks,
                const BoostingParameters& parameters) {
  const bool weighted = is_weighted(blocks);
  Index left = local_rows(blocks);
  for_each_block(blocks, [&](const LabelledRows& rows) {
    require_form(rows.X, blocks[0].X);
    require(rows.X.rows() == 0 || rows.weights.empty() != weighted,
            "all blocks or none must have weights");
    check_block(context, rows, parameters);
    for (const Index size : rows.query_sizes) {
      require(size > 0 && size <= left,
              "the sizes of the queries must be positive, and add up to the rows");
      left -= size;
    }
  });
  require(left == 0 || (left == local_rows(blocks) && !parameters.objective.ranks()),
          "the sizes of the queries must add up to the rows");
}

void check_metric(const Context& context, const Metric& metric, LabelledBlocks blocks,
                  const Objective& objective) {
  using enum MetricKind;
  const MetricKind kind = metric.kind;
  const bool is_area = kind == auc || kind == aucpr;
  const bool has_queries = !queries_of(blocks).empty();
  const auto check = [&](const auto& rule, const auto&... details) {
    for_each_block(blocks, [&](const LabelledRows& rows) {
      rule(RowValues{context, rows.labels, objective.targets}, details...);
    });
  };
  require(is_over_intervals(kind) == (objective.loss == Loss::aft),
          objective.loss == Loss::aft
              ? "this metric does not take bounds on a time"
              : "this metric needs bounds on a time, and the AFT objective");
  require(kind != cox_nloglik || objective.outputs == 1, "Cox's likelihood needs one output");
  const bool has_classes =
      objective.outputs > objective.targets && objective.loss != Loss::quantile;
  require(is_area || is_over_classes(kind) == has_classes,
          has_classes ? "this metric does not take several classes"
                      : "this metric needs several classes");
  require(kind != quantile || std::ssize(objective.quantiles) == objective.outputs,
          "the quantile metric needs one quantile per output");
  require(kind != tweedie_nloglik || (metric.parameter > 1 && metric.parameter < 2),
          "this metric's power must be between 1 and 2");
  require(!is_area || (!has_queries && objective.loss != Loss::quantile),
          "the area under a curve is for classes, not for queries or quantiles");
  if (has_classes) return check(require_whole_labels, objective.outputs - 1, "this metric");
  if (is_area) check(require_shares, "the area under a curve");
  if (!is_over_queries(kind)) return;
  require(objective.outputs == 1 && (has_queries || local_rows(blocks) == 0),
          "a ranking metric needs queries, and one output");
  require(metric.parameter >= 0 && metric.parameter < 0x1p62,
          "the number of rows that a ranking metric counts is out of range");
  if (kind == ndcg) return check(require_relevance, objective.ranking);
  check(require_whole_labels, 1, "MAP and precision");
}

}  // namespace hasten
