// Exact searches for near rows, and what is built on them. Distances come from direct subtraction
// in float64; among equal ones the lower row comes first. NaN and infinity throw `NonFiniteInput`.
//
// With several ranks, the points are those of all, and each gets the results for its own queries or
// rows. Rows are then known by their numbers among all. Searches need queries, of which a rank may
// have none, and no metric is precomputed.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "hasten/context.hpp"
#include "hasten/matrix.hpp"

namespace hasten {

class LayoutCache;  // Internal.

enum class DistanceKind : std::uint8_t {
  minkowski,
  cosine,  ///< A row of zeros is at a distance of one from every row.
  /// A query is its row of distances to the points; a sparse one has no others than it stores.
  precomputed
};

struct Distance {
  DistanceKind kind = DistanceKind::minkowski;
  double p = 2;  ///< Positive: 1 is Manhattan, 2 Euclidean and infinity Chebyshev.
};

/// Keeps what the first search on the CPU builds. Later ones must be of the same values, by the
/// same metric. Threads may share it.
class SearchIndex {
 public:
  SearchIndex();

 private:
  friend struct detail::Access;

  std::shared_ptr<LayoutCache> layouts_;
};

/// Fewer than 2^31 rows to search among. Queries are sparse if and only if these are.
struct PointSet {
  Table X;
  Distance metric{};
  const SearchIndex* index = nullptr;
  /// With several ranks: each row's number, rising. By default they count in rank order.
  std::span<const Index> numbers{};
};

/// Those of query i are from offsets[i] to offsets[i + 1].
struct Neighbors {
  std::vector<Index> offsets;
  std::vector<Index> rows;
  std::vector<double> distances;
};

/// The nearest first. With no queries, each point asks for its neighbours among the others.
Neighbors nearest_neighbors(const Context& context, const PointSet& points,
                            const std::optional<Table>& queries, Index count);

enum class Listing : std::uint8_t { rows_only, by_row, by_distance };

/// The points up to a radius away: one for all queries, or one for each.
Neighbors radius_neighbors(const Context& context, const PointSet& points,
                           const std::optional<Table>& queries, Doubles radii, Listing listing);

/// How much each neighbour of each query counts.
struct Ballots {
  std::span<const Index> offsets;
  Doubles weights{};
  /// The weights are distances, and count by their inverses; but if any of a query's is zero, only
  /// those count.
  bool are_distances = false;
};

struct Election {
  std::vector<Index> winners;  ///< The first among equals.
  Matrix shares;               ///< If asked for; zeros for a query whose weights sum to zero.
};

/// `labels` has a class number for each neighbour. All is in host memory.
Election elect(const Context& context, const Ballots& ballots, std::span<const Index> labels,
               Index classes, bool with_shares);

/// `values` has a row for each neighbour. A query with none gets NaN. All is in host memory.
Matrix weighted_means(const Context& context, const Ballots& ballots, const DenseView& values);

struct DensityClusters {
  std::vector<Index> labels;  ///< -1 for noise.
  std::vector<Index> cores;   ///< Among the local rows.
};

/// A row is a core if those within `radius`, itself included, weigh at least `least_weight`.
/// Clusters are numbered by their lowest core, and a row on the border of several joins the first.
/// Memory is linear in the rows.
DensityClusters dbscan(const Context& context, const PointSet& points, double radius,
                       double least_weight, Doubles weights = {});

}  // namespace hasten
