// Every search feeds the same reducers. It puts the points in an order of its own, cuts that into
// tiles, and hands over those of a tile that are within a query's limit.
#pragma once

#include <array>
#include <bit>

#include "backends/cpu/neighbors/gauge.hpp"
#include "core/layout_cache.hpp"

namespace hasten::cpu {

inline Mask bit(int lane) { return Mask{1} << lane; }
inline Mask first_lanes(Index count) { return count >= tile_size ? ~Mask{0} : bit(count) - 1; }

template <class Visit>
void for_each_lane(Mask lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

/// What becomes of the neighbours of one block of queries.
class Reducer : public Interface {
 public:
  /// Reduced distances, which may fall during a search. A query whose limit is negative is done.
  alignas(64) std::array<double, tile_size> limits{};
  bool has_fixed_limits = true;

  // These two only save work: `take` may get points that they turned down.
  virtual bool needs(Range /*tiles*/) { return true; }
  virtual Mask wanted(int /*query*/, Index /*tile*/, Mask points) { return points; }
  /// `distances` has a value for each lane of `points`.
  virtual void take(int query, Index tile, Mask points, const double* distances) = 0;

  [[nodiscard]] Mask open_queries(Index count) const {
    Mask open = 0;
    for (int query = 0; query < count; ++query) open |= Mask{limits[query] >= 0} << query;
    return open;
  }
};

/// The row at each place. No list stands for the rows' own order.
struct Order {
  std::span<const std::int32_t> rows{};

  Index operator[](Index place) const { return rows.empty() ? place : rows[place]; }
};

struct SearchJob {
  Machine machine;
  Measure measure;
  Table points;
  Table queries;
  bool is_self;          ///< The queries are the points, and so come in their order.
  LayoutCache* layouts;  ///< May be null.
  Index horizon;  ///< About how many points are within a limit, which affects the speed alone.
};

class Search : public Interface {
 public:
  explicit Search(const SearchJob& job)
      : job_(job),
        routines_(job.machine.routines.distances),
        gauge_(job.machine, job.measure, job.points, job.queries) {}

  /// For the queries at up to `tile_size` places.
  virtual void run(Range block, Reducer& reducer, int worker) = 0;
  /// Whether tiles that a reducer does not need cost nothing.
  [[nodiscard]] virtual bool splits() const { return true; }

  [[nodiscard]] const SearchJob& job() const { return job_; }
  [[nodiscard]] Index tiles() const { return ceil_div(job_.points.rows(), tile_size); }
  [[nodiscard]] Mask lanes_of(Index tile) const {
    return first_lanes(job_.points.rows() - tile * tile_size);
  }
  /// Whether the points of a tile lie close together.
  [[nodiscard]] bool is_spatial() const { return !point_order.rows.empty(); }

  Order point_order;
  Order query_order;

 protected:
  /// Measures the candidates that is_open(lane) still admits when their turn comes.
  template <class IsOpen>
  void confirm(Range block, int query, Index tile, Mask candidates, Reducer& reducer,
               const IsOpen& is_open) const {
    const Index row = query_order[block.first + query];
    const double& limit = reducer.limits[query];
    double distances[tile_size];
    candidates = reducer.wanted(query, tile, candidates);
    while (candidates != 0 && limit >= 0) {
      const int lane = std::countr_zero(candidates);
      candidates &= candidates - 1;
      if (!is_open(lane)) continue;
      distances[lane] =
          gauge_(row, point_order[tile * tile_size + lane], limit, reducer.has_fixed_limits);
      if (!(distances[lane] <= limit)) continue;
      reducer.take(query, tile, bit(lane), distances);
      candidates = reducer.wanted(query, tile, candidates);
    }
  }
  void confirm(Range block, int query, Index tile, Mask candidates, Reducer& reducer) const {
    confirm(block, query, tile, candidates, reducer, [](int) { return true; });
  }

  /// Where an index lives: with the caller if it is kept, and else for this search alone.
  LayoutCache& layouts() { return job_.layouts != nullptr ? *job_.layouts : own_layouts_; }

  SearchJob job_;
  const DistanceRoutines& routines_;
  Gauge gauge_;

 private:
  LayoutCache own_layouts_;
};

/// Dense rows of few columns, in a tree.
std::unique_ptr<Search> tree_search(const SearchJob& job);
/// Dense rows by the Euclidean or the cosine distance, filtered on a grid.
std::unique_ptr<Search> grid_search(const SearchJob& job);
/// Sparse rows by any distance that is a sum, filtered through their columns.
std::unique_ptr<Search> sparse_search(const SearchJob& job);

/// Tables as a gauge reads them, and the copies that this takes.
class PlainForms {
 public:
  Table operator()(const Table& X);

 private:
  std::vector<std::shared_ptr<void>> copies_;
};

/// The search that suits the job, and the copies of the input that it needs.
class ChosenSearch {
 public:
  ChosenSearch(const Machine& machine, const PointSet& points, const Table* queries,
               Index horizon = 1);
  Search& operator*() const { return *search_; }
  Search* operator->() const { return search_.get(); }

 private:
  PlainForms in_plain_form_;
  std::unique_ptr<Search> search_;
};

void require_finite_rows(const Machine& machine, const Table& X);

}  // namespace hasten::cpu
