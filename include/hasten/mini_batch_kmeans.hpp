// k-means on small random batches (Sculley, 2010), with scikit-learn's draws, reassignments and
// stopping rules. Centres are float64 whatever the type of X, which is on one rank.
#pragma once

#include <optional>

#include "hasten/kmeans.hpp"
#include "hasten/quirks.hpp"

namespace hasten {

/// The steps of a fit, as scikit-learn's `verbose` reports them.
struct MiniBatchEvent {
  enum class Kind : std::uint8_t {
    began,       ///< The seeding of that number, from one.
    seeded,      ///< The value is its inertia on some other rows.
    reassigned,  ///< That many centres.
    stepped,     ///< The value is the batch's mean inertia. Steps count from one.
    centers_settled,
    stalled,
  };
  Kind kind = Kind::began;
  Index number = 0;
  double value = 0;
  std::optional<double> average{};  ///< The running mean of such values, from the second step on.
};

struct MiniBatchParameters {
  KMeansInit init = KMeansInit::plus_plus;
  /// For `given`, in host memory. They may be the model's own.
  DenseView initial_centers{};
  /// How many seedings to choose from. scikit-learn draws rows for each even if the centres are
  /// given; with none, they are taken without a draw.
  Index seedings = 1;
  Index seeding_rows = 3072;
  Index batch_rows = 1024;
  /// A centre whose count is below this part of the largest moves to a row of the batch.
  double reassignment_ratio = 0.01;
  /// On the centres' squared shift, relative to the mean variance of the columns.
  double tolerance = 0;

  // For a whole fit alone.
  Index max_steps = 100;
  /// The steps that may pass without a new lowest running mean.
  std::optional<Index> patience = 10;
  /// Each row's weight as a part of the total. Which row a draw picks hangs on their rounding, so
  /// a caller may give its own.
  Doubles chances{};

  std::function<void(const MiniBatchEvent&)> observer{};
  /// Optional: the clusters by rising count, which decides among equal counts when over half a
  /// batch would be reassigned. By default the first come first.
  std::function<std::vector<Index>(Doubles counts)> order_by_count{};
  detail::Quirks quirks{};
};

/// The caller's host memory, changed in place; after an error its contents are unspecified.
struct MiniBatchModel {
  /// Row-major, one for each count. A whole fit to sparse rows rearranges them where they are, and
  /// for that needs room for (clusters + 3) × (columns + 63) values.
  std::span<double> centers;
  std::span<double> counts;  ///< The weight that each centre has taken in.
  Index rows_since_reassignment = 0;
};

struct MiniBatchResult {
  double tolerance = 0;  ///< The absolute one.
  double inertia = 0;    ///< Of all rows, if they were labelled.
  Index steps = 0;
  Index stalled_steps = 0;
  std::optional<double> average{};
  std::optional<double> lowest_average{};
};

/// Weights are not negative, and set how often a row is drawn. `labels` may have no size.
MiniBatchResult fit_mini_batches(const Context& context, const Table& X, Doubles weights,
                                 const MiniBatchParameters& parameters, RandomState& random,
                                 MiniBatchModel& model, const LabelsView& labels);

/// One step, whose batch is all of X, after at most one seeding.
MiniBatchResult update_mini_batches(const Context& context, const Table& X, Doubles weights,
                                    const MiniBatchParameters& parameters, RandomState& random,
                                    MiniBatchModel& model, const LabelsView& labels);

}  // namespace hasten
