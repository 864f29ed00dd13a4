#include "hasten/neighbors.hpp"

#include "arrays.hpp"
#include "hasten/local_outliers.hpp"

namespace hasten::bindings {
namespace {

using RowNumbers = std::optional<HostVector<Index>>;

PointSet points_of(const BorrowedTable& X, const Distance& metric, const SearchIndex* index,
                   const RowNumbers& numbers) {
  return {X.checked(), metric, index, numbers ? span_of(*numbers) : std::span<const Index>()};
}

std::optional<Table> table_of(const BorrowedTable* table) {
  return table != nullptr ? std::optional(table->checked()) : std::nullopt;
}

auto to_python(Neighbors found) {
  return std::tuple(to_numpy(std::move(found.offsets)), to_numpy(std::move(found.rows)),
                    to_numpy(std::move(found.distances)));
}

}  // namespace

void bind_neighbors(nb::module_& module) {
  nb::enum_<DistanceKind>(module, "DistanceKind")
      .value("minkowski", DistanceKind::minkowski)
      .value("cosine", DistanceKind::cosine)
      .value("precomputed", DistanceKind::precomputed);
  nb::enum_<Listing>(module, "Listing")
      .value("rows_only", Listing::rows_only)
      .value("by_row", Listing::by_row)
      .value("by_distance", Listing::by_distance);
  nb::class_<Distance>(module, "Distance").def(nb::init<DistanceKind, double>());
  nb::class_<SearchIndex>(module, "SearchIndex").def(nb::init<>());

  module.def(
      "nearest_neighbors",
      [](const Context& context, const BorrowedTable& X, const Distance& metric,
         const SearchIndex* index, const BorrowedTable* queries, Index count,
         const RowNumbers& numbers) {
        return to_python(released([&] {
          return nearest_neighbors(context, points_of(X, metric, index, numbers), table_of(queries),
                                   count);
        }));
      },
      "context"_a, "X"_a, "metric"_a, "index"_a.none(), "queries"_a.none(), "count"_a,
      "numbers"_a = nb::none());
  module.def(
      "radius_neighbors",
      [](const Context& context, const BorrowedTable& X, const Distance& metric,
         const SearchIndex* index, const BorrowedTable* queries, const HostVector<double>& radii,
         Listing listing, const RowNumbers& numbers) {
        return to_python(released([&] {
          return radius_neighbors(context, points_of(X, metric, index, numbers), table_of(queries),
                                  doubles_of(radii), listing);
        }));
      },
      "context"_a, "X"_a, "metric"_a, "index"_a.none(), "queries"_a.none(), "radii"_a, "listing"_a,
      "numbers"_a = nb::none());
  module.def(
      "dbscan",
      [](const Context& context, const BorrowedTable& X, const Distance& metric, double radius,
         double least_weight, const OptionalDoubles& weights, const RowNumbers& numbers) {
        DensityClusters clusters = released([&] {
          return dbscan(context, points_of(X, metric, nullptr, numbers), radius, least_weight,
                        doubles_of(weights));
        });
        return std::tuple(to_numpy(std::move(clusters.labels)),
                          to_numpy(std::move(clusters.cores)));
      },
      "context"_a, "X"_a, "metric"_a, "radius"_a, "least_weight"_a, "weights"_a.none(),
      "numbers"_a = nb::none());

  module.def(
      "elect",
      [](const Context& context, const HostVector<Index>& offsets, const OptionalDoubles& weights,
         bool are_distances, const HostVector<Index>& labels, Index classes, bool with_shares) {
        const Ballots ballots{span_of(offsets), doubles_of(weights), are_distances};
        Election election = released(
            [&] { return elect(context, ballots, span_of(labels), classes, with_shares); });
        return std::tuple(to_numpy(std::move(election.winners)),
                          to_numpy(std::move(election.shares)));
      },
      "context"_a, "offsets"_a, "weights"_a.none(), "are_distances"_a, "labels"_a, "classes"_a,
      "with_shares"_a);
  module.def(
      "weighted_means",
      [](const Context& context, const HostVector<Index>& offsets, const OptionalDoubles& weights,
         bool are_distances, const HostMatrix& values) {
        const Ballots ballots{span_of(offsets), doubles_of(weights), are_distances};
        const DenseView view = view_of(Input(values));
        return to_numpy(released([&] { return weighted_means(context, ballots, view); }));
      },
      "context"_a, "offsets"_a, "weights"_a.none(), "are_distances"_a, "values"_a);
  module.def(
      "local_outliers",
      [](const Context& context, const HostVector<Index>& rows, const HostMatrix& distances,
         const Input& radii, const std::optional<Input>& densities) {
        const DenseView views[] = {view_of(Input(distances)), view_of(radii),
                                   densities ? view_of(*densities) : DenseView{}};
        LocalOutliers found = released(
            [&] { return local_outliers(context, span_of(rows), views[0], views[1], views[2]); });
        return std::tuple(to_numpy(std::move(found.densities)), to_numpy(std::move(found.factors)));
      },
      "context"_a, "rows"_a, "distances"_a, "radii"_a, "densities"_a.none());
}

}  // namespace hasten::bindings
