#include "backends/cpu/neighbors/search.hpp"

#include <numeric>

#include "core/layout_cache.hpp"
#include "hasten/errors.hpp"

namespace hasten::cpu {
namespace {

/// Measures every pair.
class PlainSearch final : public Search {
 public:
  using Search::Search;

  void run(Range block, Reducer& reducer, int /*worker*/) override {
    for (Index tile = 0; tile < tiles(); ++tile) {
      if (!reducer.needs({tile, 1})) continue;
      if (tile % 8 == 0 || block.count > 8) checkpoint(job_.machine.context);
      for_each_lane(reducer.open_queries(block.count), [&](int query) {
        job_.points.is_sparse() ? confirm(block, query, tile, lanes_of(tile), reducer)
                                : measure(block.first + query, query, tile, reducer);
      });
      if (!job_.points.is_sparse()) require_finite_tile(tile);
    }
  }

 private:
  void measure(Index row, int query, Index tile, Reducer& reducer) const {
    if (reducer.wanted(query, tile, lanes_of(tile)) == 0) return;
    double distances[tile_size];
    const Mask within =
        gauge_.measure_run(row, Chunks{job_.points.rows(), tile_size}[tile], reducer.limits[query],
                           reducer.has_fixed_limits, distances);
    if (within != 0) reducer.take(query, tile, within, distances);
  }

  /// Here the rows are in the cache; a pass of its own would double the time of one query.
  void require_finite_tile(Index tile) const {
    const DenseView& X = job_.points.dense();
    const Range rows = Chunks{X.rows, tile_size}[tile];
    const Index step = X.is_row_major() ? rows.count : 1;
    for (Index row = rows.first; row < rows.end(); row += step) {
      if (!job_.machine.rows(X.dtype).all_finite(X.address(row, 0), step * X.columns, false))
        throw NonFiniteInput();
    }
  }
};

/// Reads distances from the queries.
class GivenSearch final : public Search {
 public:
  using Search::Search;

  void run(Range block, Reducer& reducer, int /*worker*/) override {
    for (int query = 0; query < block.count; ++query) {
      if (job_.queries.is_sparse()) {
        read_entries(block.first + query, query, reducer);
      } else {
        with_type(job_.queries.dtype(),
                  [&]<class T>(T) { read_row<T>(block.first + query, query, reducer); });
      }
    }
  }
  [[nodiscard]] bool splits() const override { return false; }

 private:
  void read_entries(Index row, int query, Reducer& reducer) const {
    double distances[tile_size];
    for_each_entry(job_.queries.sparse(), row, [&](Index point, double distance) {
      if (!(distance <= reducer.limits[query])) return;
      distances[point % tile_size] = distance;
      reducer.take(query, point / tile_size, bit(point % tile_size), distances);
    });
  }

  template <class T>
  void read_row(Index row, int query, Reducer& reducer) const {
    const auto* values = static_cast<const T*>(job_.queries.dense().address(row, 0));
    double distances[tile_size];
    for (Index tile = 0; tile < tiles() && reducer.limits[query] >= 0; ++tile) {
      const Range run = Chunks{job_.points.rows(), tile_size}[tile];
      Mask near = 0;
      for (int lane = 0; lane < run.count; ++lane)
        near |= Mask{values[run.first + lane] <= reducer.limits[query]} << lane;
      for_each_lane(near, [&](int lane) { distances[lane] = values[run.first + lane]; });
      if (near != 0) reducer.take(query, tile, near, distances);
    }
  }
};

std::unique_ptr<Search> suited_search(const SearchJob& job) {
  const Form form = job.measure.form;
  if (form == Form::given) return std::make_unique<GivenSearch>(job);
  const Index queries = job.queries.rows();
  if (job.points.is_sparse()) {
    if (!job.is_self) require_finite_rows(job.machine, job.points);
    if (form != Form::largest && queries > 2) return sparse_search(job);
    return std::make_unique<PlainSearch>(job);
  }
  const bool is_kept = job.layouts != nullptr;
  const bool has_grid = form == Form::squares || form == Form::cosine;
  // Past these widths a tree prunes too little to make up for its float64 arithmetic.
  const Index widest_tree = form == Form::cosine ? 0 : has_grid ? 7 : 32;
  if (job.points.columns() <= widest_tree && (is_kept || queries > 16)) return tree_search(job);
  if (has_grid && (is_kept || queries > 4)) return grid_search(job);
  return std::make_unique<PlainSearch>(job);
}

bool has_rising_indices(const CsrView& X) {
  for (Index row = 0; row < X.rows; ++row) {
    if (!std::is_sorted(X.indices + X.offsets[row], X.indices + X.offsets[row + 1])) return false;
  }
  return true;
}

void require_same_job(LayoutCache& layouts, const PointSet& points) {
  const std::tuple job(points.X.rows(), points.X.columns(), points.metric.kind, points.metric.p);
  if (layouts.get(Layout::search_job, [&] { return job; }) != job)
    throw InvalidInput("the index was built for other points or another metric");
}

}  // namespace

void require_finite_rows(const Machine& machine, const Table& X) {
  if (X.rows() > 0 && !statistics_kernels(machine)->all_finite(X, false)) throw NonFiniteInput();
}

ChosenSearch::ChosenSearch(const Machine& machine, const PointSet& points, const Table* queries,
                           Index horizon) {
  const Measure measure = measure_of(points.metric);
  const bool reads_points = measure.form != Form::given || queries == nullptr;
  const Table X = reads_points ? in_plain_form_(points.X) : points.X;
  const Table asked = queries != nullptr ? in_plain_form_(*queries) : X;
  require_finite_rows(machine, asked);
  LayoutCache* layouts = points.index != nullptr ? &layouts_of(*points.index) : nullptr;
  if (layouts != nullptr) require_same_job(*layouts, points);
  search_ = suited_search({machine, measure, X, asked, queries == nullptr, layouts, horizon});
}

Table PlainForms::operator()(const Table& X) {
  if (X.is_sparse()) {
    if (has_rising_indices(X.sparse())) return X;
    std::vector<std::int32_t> rows(X.rows());
    std::iota(rows.begin(), rows.end(), 0);
    const auto copy = std::make_shared<SparseRows>(X.sparse(), rows);
    copies_.push_back(copy);
    return copy->view();
  }
  const auto copy = std::make_shared<Buffer<char>>();
  copies_.push_back(copy);
  return with_contiguous_rows(X.dense(), *copy);
}

}  // namespace hasten::cpu
