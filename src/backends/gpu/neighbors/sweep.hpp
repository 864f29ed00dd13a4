// Queries against points. The pairs that the sieve leaves open are measured in float64 and handed
// to a reducer, which has:
//   wants(query row, point row), to save a measurement, and
//   take(query place, query row, point row, reduced distance).
#pragma once

#include "backends/gpu/neighbors/gauge.hpp"
#include "backends/gpu/neighbors/ordering.hpp"
#include "backends/gpu/neighbors/sieve.hpp"

namespace hasten::gpu {

/// Writes the distance in the panels, by the bound's norm, which a limit comes to.
template <class Real>
struct WriteReaches {
  Gauge<Real> gauge;
  Real scale;
  const Real* limits;
  Index count;
  float* reaches;

  HASTEN_DEVICE void operator()(Index place) const {
    Real reach = place < count ? at_least(limits[place], 0.0) : Real(0);
    if (gauge.form == Form::cosine) reach = root_of(2 * reach + 1e-9);
    if (gauge.form == Form::squares) reach = root_of(reach + 1e-300);
    if (gauge.form == Form::powers) reach = Gauge<Real>::power(reach + 1e-300, 1 / gauge.p);
    reaches[place] = static_cast<float>(reach * scale) * (1 + 0x1p-20F) + 1e-18F;
  }
};

template <class Real, class Reducer>
struct SettlePairs {
  Gauge<Real> gauge;
  PanelView<float> queries;
  PanelView<float> points;
  const Real* limits;
  const std::int32_t* labels;
  const std::int32_t* point_labels;
  OpenList open;
  Reducer reducer;

  HASTEN_DEVICE void operator()(Item item) const {
    const Index count = *open.count;
    for (Index at = item.group() * group_size + item.local(); at < count;
         at += item.groups() * group_size) {
      const OpenPairs square = open.squares[at];
      for (std::uint64_t left = square.mask; left != 0;) {
        const int pair = 63 - leading_zeros(left);
        left ^= std::uint64_t{1} << pair;
        settle(square.down + open.offset(pair / 8), square.across + open.offset(pair % 8));
      }
    }
  }

  HASTEN_DEVICE void settle(Index down, Index across) const {
    if (down >= queries.count || across >= points.count) return;
    if (labels != nullptr && labels[down] == point_labels[across]) return;
    const std::int32_t query = queries.rows[down];
    const std::int32_t point = points.rows[across];
    if (!reducer.wants(query, point)) return;
    const Real distance = gauge(query, point);
    if (distance <= limits[down]) reducer.take(down, query, point, distance);
  }
};

/// How the panels of one search are made. The choice affects the speed alone.
struct SweepPlan {
  /// Throws `NonFiniteInput`.
  SweepPlan(Queue& queue, const PointSet& points, const Table* queries);

  /// Powers go through logarithms here, and a pair exactly at its limit must still be within it.
  [[nodiscard]] double widened(double limit) const;
  /// Any run of such steps through the points is a fair sample, and all of them reach every row.
  [[nodiscard]] Index scattering_step() const;

  Measure measure;
  DenseView points;
  DenseView queries;
  int whole_power = 0;
  Bound bound = Bound::none;
  bool is_spatial = false;  ///< Whether it pays to put near rows in one tile.
  std::vector<double> origin;
  double scale = 1;
};

template <class Real>
class Sweeper {
 public:
  Sweeper(Queue& queue, const SweepPlan& plan)
      : queue_(queue),
        plan_(plan),
        origin_(upload_reals<Real>(queue, plan.origin)),
        gauge_{plan.queries, plan.points, plan.measure.form, plan.whole_power,
               as_real<Real>(plan.measure.p)} {}

  [[nodiscard]] const Gauge<Real>& gauge() const { return gauge_; }

  /// All queries, in an order that suits `query_tiles`, as does any part of it.
  [[nodiscard]] RowList ordered_queries() const {
    return ordered(plan_.queries, rows_in(queue_, {0, plan_.queries.rows}));
  }
  [[nodiscard]] Tiles query_tiles(RowList rows) const {
    return tiles(plan_.queries, std::move(rows));
  }
  [[nodiscard]] Tiles point_tiles(RowList rows) const {
    return tiles(plan_.points, std::move(rows));
  }
  /// A fair sample of the points. Samples of places that do not overlap share no row.
  [[nodiscard]] Tiles sample(Range places) const {
    return point_tiles(ordered(
        plan_.points, stepped_rows(queue_, places, plan_.scattering_step(), plan_.points.rows)));
  }

  /// With a limit for each place of the queries.
  template <class Reducer>
  void run(const Tiles& queries, const Tiles& points, Region region, const Real* limits,
           const Reducer& reducer) const {
    const Array<float> reaches(queue_, queries.count() * panel_rows);
    for_each(queue_, reaches.size(),
             WriteReaches<Real>{gauge_, as_real<Real>(plan_.scale), limits, queries.size(),
                                reaches.data()});
    const Index cost = (gauge_.form == Form::powers ? 64 : 2) * (points.panel.view().depth + 16);
    sieve(queue_, {queries, points, plan_.bound, reaches.data(), cost}, region,
          [&](const OpenList& open, Index capacity) {
            launch(queue_.stream(), queue_.groups_for(capacity / group_size),
                   SettlePairs<Real, Reducer>{
                       gauge_, queries.panel.view(), points.panel.view(), limits, region.labels,
                       region.is_band() ? region.labels : region.point_labels, open, reducer});
          });
  }
  template <class Reducer>
  void run(const Tiles& queries, const Tiles& points, const Real* limits,
           const Reducer& reducer) const {
    run(queries, points, {{0, points.count()}}, limits, reducer);
  }

 private:
  [[nodiscard]] RowList ordered(const DenseView& X, RowList rows) const {
    if (!plan_.is_spatial || rows.size() <= 4 * panel_rows) return rows;
    return spatial_order(queue_, panel(X, std::move(rows)).view(), X.columns);
  }

  [[nodiscard]] Tiles tiles(const DenseView& X, RowList rows) const {
    return {queue_, panel(X, std::move(rows)), plan_.bound, plan_.is_spatial ? X.columns : 0};
  }

  [[nodiscard]] Panel<float> panel(const DenseView& X, RowList rows) const {
    const Shifting<Real> shifting{origin_.data(), as_real<Real>(plan_.scale),
                                  gauge_.form == Form::cosine, plan_.bound == Bound::euclidean};
    return {queue_, plan_.bound == Bound::none ? X.slice_columns(0, 0) : X, std::move(rows),
            shifting};
  }

  Queue& queue_;
  const SweepPlan& plan_;
  Array<Real> origin_;
  Gauge<Real> gauge_;
};

}  // namespace hasten::gpu
