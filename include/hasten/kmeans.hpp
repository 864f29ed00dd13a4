// Lloyd's algorithm with scikit-learn's draws, stopping rules and treatment of empty clusters.
// A row belongs to the centre that is nearest by direct float64 subtraction, the first among
// equals.
#pragma once

#include <functional>
#include <vector>

#include "hasten/blocks.hpp"
#include "hasten/context.hpp"
#include "hasten/matrix.hpp"
#include "hasten/random.hpp"

namespace hasten {

enum class KMeansInit : std::uint8_t { plus_plus, random, given };

/// The steps of a run, as scikit-learn's `verbose` reports them.
struct KMeansEvent {
  enum class Kind : std::uint8_t { seeded, iterated, labels_settled, centers_settled };
  Kind kind = Kind::seeded;
  Index iteration = 0;
  double value = 0;  ///< The inertia when iterated; the squared shift when the centres settled.
  double tolerance = 0;
};

/// Picks the `count` rows with the largest distances, in the order in which they refill empty
/// clusters.
using FarthestPicker = std::function<std::vector<Index>(Doubles squared_distances, Index count)>;

struct KMeansParameters {
  Index clusters = 8;
  KMeansInit init = KMeansInit::plus_plus;
  Index runs = 1;
  Index max_iterations = 300;
  double tolerance = 1e-4;  ///< Relative to the mean variance of the columns.
  /// For `given`: `clusters` rows for each run, in host memory.
  DenseView initial_centers{};
  /// Optional; costs a pass over the data per iteration.
  std::function<void(const KMeansEvent&)> observer{};
  /// Optional. By default, and for up to 16 of over 2^20 rows, the farthest comes first.
  FarthestPicker pick_farthest{};
};

struct KMeansResult {
  Matrix centers;
  double inertia = 0;
  Index iterations = 0;
  Index used_clusters = 0;
  double tolerance = 0;  ///< The absolute tolerance that was applied.
};

/// Keeps the best of the runs, and writes its labels for the local rows. Weights are not negative.
/// Every rank gives the same `random`.
KMeansResult fit_kmeans(const Context& context, Blocks blocks, const KMeansParameters& parameters,
                        RandomState& random, const LabelsView& labels);

/// Writes the number of each row's nearest centre. The centres are in host memory.
void nearest_centers(const Context& context, const Table& X, const DenseView& centers,
                     const LabelsView& labels);

/// The weighted sum of the squared distances from the rows to their nearest centres.
double inertia(const Context& context, const Table& X, Doubles weights, const DenseView& centers);

/// out(i, j) is the Euclidean distance from row i to centre j, computed in float64.
void center_distances(const Context& context, const Table& X, const DenseView& centers,
                      const MutableDenseView& out);

}  // namespace hasten
