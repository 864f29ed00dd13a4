#include "algorithms/neighbors/neighbors.hpp"

#include <numeric>

#include "algorithms/neighbors/local_outliers.hpp"
#include "algorithms/neighbors/votes.hpp"
#include "api/checks.hpp"
#include "api/session.hpp"
#include "collective/collective.hpp"
#include "core/layout_cache.hpp"

namespace hasten {
namespace {

/// The points and the queries of one call, checked and in the backend's memory.
class SearchCall {
 public:
  SearchCall(const Context& context, const PointSet& points, const std::optional<Table>& queries)
      : session_(context), points_(points) {
    const Table& X = points.X;
    const bool is_given = points.metric.kind == DistanceKind::precomputed;
    all_rows_ = context.communicator->allreduce(X.rows(), Reduction::sum);
    if (!is_alone(context)) number_rows(context);
    require(all_rows_ > 0 && X.rows() < Index{1} << 31,
            "there must be from one to 2^31 - 1 points");
    require(points.metric.p > 0, "the power of the metric must be positive");
    require(!is_given || X.rows() == X.columns(), "precomputed distances must be square");
    if (queries) {
      require_columns(*queries, X.columns());
      require(queries->rows() < Index{1} << 31, "there must be fewer than 2^31 queries");
      require(is_given || queries->is_sparse() == X.is_sparse(),
              "the queries and the points must both be sparse or both be dense");
      queries_ = session_.input(*queries);
    }
    if (!is_given || !queries) points_.X = session_.input(X);
  }

  Backend& backend() { return session_.backend(); }
  [[nodiscard]] const PointSet& points() const { return points_; }
  [[nodiscard]] const Table* queries() const { return queries_ ? &*queries_ : nullptr; }

  [[nodiscard]] Index all_rows() const { return all_rows_; }

 private:
  void number_rows(const Context& context) {
    require(points_.metric.kind != DistanceKind::precomputed,
            "precomputed distances cannot be spread over ranks");
    const Index rows = points_.X.rows();
    const Index first = place_runs(context, {{-1, rows}}).front();
    if (points_.numbers.empty()) {
      numbers_.resize(rows);
      std::iota(numbers_.begin(), numbers_.end(), first);
      points_.numbers = numbers_;
    }
    const auto numbers = points_.numbers;
    require(std::ssize(numbers) == rows && (rows == 0 || numbers[0] >= 0) &&
                std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end(),
            "there must be a number for each row, and they must rise");
    if (points_.index == nullptr) points_.index = &index_.emplace();
  }

  Session session_;
  Index all_rows_ = 0;
  std::vector<Index> numbers_;
  std::optional<SearchIndex> index_;
  PointSet points_;
  std::optional<Table> queries_;
};

void require_ballots(const Ballots& ballots, Index neighbors) {
  const auto& offsets = ballots.offsets;
  require(!offsets.empty() && offsets.front() == 0 && offsets.back() == neighbors &&
              std::ranges::is_sorted(offsets),
          "the offsets must rise from zero to the number of neighbours");
  require_size_or_empty(ballots.weights, neighbors, "the weights");
}

}  // namespace

SearchIndex::SearchIndex() : layouts_(std::make_shared<LayoutCache>()) {}

Neighbors nearest_neighbors(const Context& context, const PointSet& points,
                            const std::optional<Table>& queries, Index count) {
  require(queries || is_alone(context), "a search over several ranks needs queries");
  SearchCall call(context, points, queries);
  require(count > 0 && count <= call.all_rows() - (queries ? 0 : 1),
          "the number of neighbours must be from one to the number of other points");
  return algorithms::nearest_neighbors(call.backend(), call.points(), call.queries(), count);
}

Neighbors radius_neighbors(const Context& context, const PointSet& points,
                           const std::optional<Table>& queries, Doubles radii, Listing listing) {
  require(queries || is_alone(context), "a search over several ranks needs queries");
  SearchCall call(context, points, queries);
  if (radii.size() != 1) require_size(radii, queries.value_or(points.X).rows(), "the radius");
  require(!std::isnan(largest_magnitude(radii)), "a radius is NaN");
  return algorithms::radius_neighbors(call.backend(), call.points(), call.queries(), radii,
                                      listing);
}

Election elect(const Context& context, const Ballots& ballots, std::span<const Index> labels,
               Index classes, bool with_shares) {
  require_ballots(ballots, std::ssize(labels));
  require(classes > 0 && classes < Index{1} << 31, "there must be from one to 2^31 - 1 classes");
  require(std::ranges::all_of(labels, [&](Index label) { return label >= 0 && label < classes; }),
          "a class number is out of range");
  return algorithms::elect(context, ballots, labels, classes, with_shares);
}

Matrix weighted_means(const Context& context, const Ballots& ballots, const DenseView& values) {
  require_ballots(ballots, values.rows);
  require(values.device.is_host(), "the values must be in host memory");
  return algorithms::weighted_means(context, ballots, values);
}

LocalOutliers local_outliers(const Context& context, std::span<const Index> rows,
                             const DenseView& distances, const DenseView& radii,
                             const DenseView& densities) {
  require(distances.columns > 0 && std::ssize(rows) == distances.rows * distances.columns,
          "each query must have neighbours, each with a row and a distance");
  require(distances.device.is_host(), "the distances must be in host memory");
  require_parameter(radii, densities.rows > 0 ? densities.rows : distances.rows, 1, "the radii");
  if (densities.rows > 0) require_parameter(densities, radii.rows, 1, "the densities");
  return algorithms::local_outliers(context, rows, distances, radii, densities);
}

DensityClusters dbscan(const Context& context, const PointSet& points, double radius,
                       double least_weight, Doubles weights) {
  SearchCall call(context, points, {});
  require(radius >= 0, "the radius must not be negative");
  require(!std::isnan(least_weight), "the least weight is NaN");
  require_weights(weights, points.X.rows());
  return algorithms::dbscan(call.backend(), call.points(), radius, least_weight, weights);
}

}  // namespace hasten
