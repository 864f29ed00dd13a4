#include "algorithms/kmeans/lloyd.hpp"

#include <array>
#include <set>

#include "collective/collective.hpp"
#include "core/linalg.hpp"
#include "core/parallel.hpp"
#include "core/phase.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

/// NumPy's selection leaves a few rows in falling order, or nearly always so, and is slow on many.
bool asks_the_caller(Index rows, Index count) { return count > 16 || rows <= Index{1} << 20; }

std::vector<Index> farthest_first(const Context& context, Doubles distances, Index count) {
  using Rows = std::set<std::pair<double, Index>, std::greater<>>;
  const auto offer = [&](Rows& best, Index row) {
    best.emplace(distances[row], row);
    if (std::ssize(best) > count) best.erase(std::prev(best.end()));
    return std::ssize(best) == count ? best.rbegin()->first : -1;
  };
  Rows farthest;
  ordered_reduce(
      context, chunks_by_cost(std::ssize(distances), 1),
      [&](Range rows, int) {
        Rows best;
        double least = -1;
        for (Index i = rows.first; i < rows.end(); ++i) {
          if (distances[i] > least) least = offer(best, i);
        }
        return best;
      },
      [&](const Rows& best) {
        for (const auto& entry : best) offer(farthest, entry.second);
      });
  std::vector<Index> rows;
  for (const auto& entry : farthest) rows.push_back(entry.second);
  return rows;
}

struct FarRow {
  double distance;
  Index row;
};

/// Of all ranks, the farthest first.
std::vector<FarRow> farthest_rows(const Lloyd& lloyd, Doubles distances, Index count) {
  std::vector<FarRow> far;
  for (const Index place : farthest_first(lloyd.context, distances, count))
    far.push_back({distances[place], lloyd.rows.number_at(place)});
  far = gather_from_ranks(lloyd.context, std::move(far));
  std::ranges::sort(far, std::greater(),
                    [](const FarRow& entry) { return std::pair(entry.distance, entry.row); });
  far.resize(std::min<Index>(std::ssize(far), count));
  return far;
}

/// Moves the rows that are farthest from their centres into the empty clusters.
void refill_empty(const Lloyd& lloyd, const Matrix& centers, ClusterSums& totals) {
  std::vector<Index> empty;
  for (Index j = 0; j < centers.rows(); ++j) {
    if (totals.weights[j] == 0) empty.push_back(j);
  }
  if (empty.empty()) return;

  const GlobalRows& rows = lloyd.rows;
  const Buffer<double> distances(rows.local_size());
  const Buffer<std::int32_t> own_labels(rows.local_size());
  for (Index b = 0; b < std::ssize(lloyd.clusterings); ++b) {
    lloyd.clusterings[b]->read_squared_distances(centers, distances.data() + rows.place(b));
    lloyd.clusterings[b]->read_labels(own_labels.data() + rows.place(b));
  }

  const Index count = std::ssize(empty);
  const std::vector<FarRow> farthest = farthest_rows(lloyd, distances.span(), count);
  if (farthest.empty() || farthest[0].distance == 0)
    return;  // There are fewer distinct rows than clusters.
  std::vector<Index> far(farthest.size());
  std::ranges::transform(farthest, far.begin(), &FarRow::row);
  const auto& pick = lloyd.parameters.pick_farthest;
  if (pick && asks_the_caller(rows.size(), count)) {
    far = is_alone(lloyd.context) ? pick(distances.span(), count)
                                  : pick(rows.joined(distances.span()), count);
  }
  const auto is_row = [&](Index row) { return row >= 0 && row < rows.size(); };
  if (std::ssize(far) != count || !std::ranges::all_of(far, is_row)) {
    throw InvalidInput("pick_farthest must return as many row numbers as it is asked for");
  }
  // Ranks on other processors may have picked otherwise.
  lloyd.context.communicator->broadcast(std::span(far), 0);
  const auto labels = rows.labels(far, own_labels.data());
  Matrix values = rows.values(far);
  const auto weights = rows.weights(far);
  for (Index i = 0; i < count; ++i) {
    const auto label = static_cast<Index>(labels[i]);
    add_scaled(values.row(i), lloyd.origin, -1);
    scale(values.row(i), weights[i]);
    add_scaled(totals.sums.row(label), values.row(i), -1);
    totals.sums.set_row(empty[i], values.row(i));
    totals.weights[empty[i]] = weights[i];
    totals.weights[label] -= weights[i];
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
    std::ranges::fill(totals.sums.values(), 0);
    std::ranges::fill(totals.weights, 0);
    std::array<double, 2> sums{};
    auto& [changed, inertia] = sums;
    for (const auto& clustering : clusterings) {
      changed += static_cast<double>(clustering->assign(centers));
      if (parameters.observer) inertia += clustering->inertia(centers);
      clustering->add_sums(totals);
    }
    sum_over_ranks(context, sums);
    labels_settled = changed == 0;
    tell(Kind::iterated, iteration, inertia);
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
  double inertia = 0;
  for (const auto& clustering : clusterings) {
    if (!labels_settled) clustering->assign(centers);
    inertia += clustering->inertia(centers);
  }
  inertia = sum_over_ranks(context, inertia);
  return {.centers = std::move(centers),
          .inertia = inertia,
          .iterations = done,
          .tolerance = tolerance};
}

}  // namespace hasten::algorithms
