#include "algorithms/kmeans/lloyd.hpp"

#include <numeric>

#include "collective/collective.hpp"
#include "core/buffer.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

std::vector<Index> farthest_first(Doubles distances, Index count) {
  std::vector<Index> order(distances.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + count, std::greater{},
                            [&](Index i) { return std::pair(distances[i], i); });
  order.resize(count);
  return order;
}

/// Moves the rows that are farthest from their centres into the empty clusters.
void refill_empty(const Lloyd& lloyd, const Matrix& centers, ClusterSums& totals) {
  std::vector<Index> empty;
  for (Index j = 0; j < centers.rows(); ++j) {
    if (totals.weights[j] == 0) empty.push_back(j);
  }
  if (empty.empty()) return;

  const GlobalRows& rows = lloyd.rows;
  const Index blocks = std::ssize(lloyd.clusterings);
  std::vector<double> distances(rows.start(blocks) - rows.start(0));
  std::vector<std::int32_t> labels(distances.size());
  for (Index b = 0; b < blocks; ++b) {
    const Index first = rows.start(b) - rows.start(0);
    lloyd.clusterings[b]->read_squared_distances(centers, distances.data() + first);
    lloyd.clusterings[b]->read_labels(labels.data() + first);
  }
  distances = gather_from_ranks(lloyd.context, std::move(distances));
  labels = gather_from_ranks(lloyd.context, std::move(labels));
  if (std::ranges::max(distances) == 0) return;  // There are fewer distinct rows than clusters.

  const auto& pick = lloyd.parameters.pick_farthest;
  const Index count = std::ssize(empty);
  const auto far = pick ? pick(distances, count) : farthest_first(distances, count);
  const auto is_row = [&](Index row) { return row >= 0 && row < rows.size(); };
  if (std::ssize(far) != count || !std::ranges::all_of(far, is_row)) {
    throw InvalidInput("pick_farthest must return as many row numbers as it is asked for");
  }
  Matrix values = rows.values(far);
  const auto weights = rows.weights(far);
  for (Index i = 0; i < count; ++i) {
    add_scaled(values.row(i), lloyd.origin, -1);
    scale(values.row(i), weights[i]);
    add_scaled(totals.sums.row(labels[far[i]]), values.row(i), -1);
    totals.sums.set_row(empty[i], values.row(i));
    totals.weights[empty[i]] = weights[i];
    totals.weights[labels[far[i]]] -= weights[i];
  }
}

/// Moves the centres to the means, and returns the sum of their squared shifts.
double move_centers(const Lloyd& lloyd, ClusterSums& totals, Matrix& centers) {
  const Index heaviest = std::ranges::max_element(totals.weights) - totals.weights.begin();
  double shift = 0;
  for (Index j = 0; j < centers.rows(); ++j) {
    // A cluster that is still empty takes the heaviest one's row as it stands: in scikit-learn too,
    // that is a mean only if the heaviest comes earlier.
    if (totals.weights[j] > 0) {
      scale(totals.sums.row(j), 1 / totals.weights[j]);
    } else if (j != heaviest) {
      totals.sums.set_row(j, totals.sums.row(heaviest));
    }
    const auto center = centers.row(j);
    for (Index c = 0; c < centers.columns(); ++c) {
      const double moved = totals.sums(j, c) + value_or(lloyd.origin, c, 0);
      shift += (moved - center[c]) * (moved - center[c]);
      center[c] = moved;
    }
  }
  return shift;
}

}  // namespace

KMeansResult Lloyd::run(Matrix centers) const {
  using Kind = KMeansEvent::Kind;
  const Phase phase(context, "k-means", parameters.max_iterations);
  const auto over_blocks = [&](auto step) {
    double local = 0;
    for (const auto& clustering : clusterings)
      local += static_cast<double>(((*clustering).*step)(centers));
    return sum_over_ranks(context, local);
  };
  const auto tell = [&](Kind kind, Index iteration, double value = 0) {
    if (parameters.observer) parameters.observer({kind, iteration, value, tolerance});
  };

  tell(Kind::seeded, 0);
  for (const auto& clustering : clusterings) clustering->restart();
  ClusterSums totals{Matrix(centers.rows(), centers.columns()),
                     std::vector<double>(centers.rows())};
  bool labels_settled = false;
  Index done = 0;
  while (done < parameters.max_iterations) {
    const Index iteration = done++;
    labels_settled = over_blocks(&Clustering::assign) == 0;
    if (parameters.observer) tell(Kind::iterated, iteration, over_blocks(&Clustering::inertia));
    std::ranges::fill(totals.sums.values(), 0);
    std::ranges::fill(totals.weights, 0);
    for (const auto& clustering : clusterings) clustering->add_sums(totals);
    sum_over_ranks(context, totals.sums.values());
    sum_over_ranks(context, totals.weights);
    refill_empty(*this, centers, totals);
    const double shift = move_centers(*this, totals, centers);
    phase.reached(done);
    if (labels_settled || shift <= tolerance) {
      tell(labels_settled ? Kind::labels_settled : Kind::centers_settled, iteration, shift);
      break;
    }
  }
  if (!labels_settled) over_blocks(&Clustering::assign);
  const double inertia = over_blocks(&Clustering::inertia);
  return {.centers = std::move(centers),
          .inertia = inertia,
          .iterations = done,
          .tolerance = tolerance};
}

}  // namespace hasten::algorithms
