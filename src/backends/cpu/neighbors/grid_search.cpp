// Rows are embedded, ordered by a tree on their leading coordinates, and rounded to a grid. Boxes
// rule out whole tiles, integer products nearly all other pairs, and the gauge settles the rest.
#include "backends/cpu/grid.hpp"
#include "backends/cpu/neighbors/box_tree.hpp"
#include "backends/cpu/neighbors/embedding.hpp"
#include "core/layout_cache.hpp"

namespace hasten::cpu {
namespace {

/// One tile on its way to the grid.
struct Staging {
  Embedding::Tile embedded;
  GridBuffer rows;
  Buffer<std::int32_t> pairs;
  std::array<std::int32_t, tile_size> half_norms{};
};

class GridIndex {
 public:
  GridIndex(const SearchJob& job, Index queries)
      : embedding(job.machine, job.points.dense(), job.measure.form == Form::cosine, queries,
                  job.horizon),
        grid(grid_for(job, embedding)),
        lanes_(job.machine.lanes<std::int32_t>()),
        tile_words_(tile_size * grid.stride() / 2) {
    const Context& context = job.machine.context;
    const DenseView& X = job.points.dense();
    if (embedding.leading() > 0) {
      Buffer<float> leading;
      tree = std::make_unique<BoxTree>(context, leading_coordinates(context, X, leading));
    }
    // A block or two of queries round each tile as they meet it, which takes no memory.
    if (queries <= Index{2} * tile_size && job.layouts == nullptr) return;
    const Index tiles = ceil_div(X.rows, tile_size);
    pairs_ = Buffer<std::int32_t>(tiles * tile_words_);
    half_norms_ = Buffer<std::int32_t>(tiles * tile_size);
    PerWorker<Staging> staging(context);
    parallel_for(context, output_chunks(tiles, 4 * tile_words_, tile_size * X.columns),
                 [&](Range run, int worker) {
                   for (Index tile = run.first; tile < run.end(); ++tile) {
                     lay_out(X, tile, staging[worker], &pairs_[tile * tile_words_],
                             &half_norms_[tile * tile_size]);
                   }
                 });
  }

  DenseView leading_coordinates(const Context& context, const DenseView& X,
                                Buffer<float>& buffer) const {
    const Index width = embedding.leading();
    const auto out = row_major(buffer.reserve(X.rows * width), X.rows, width);
    PerWorker<Embedding::Tile> tiles(context);
    parallel_for(context, Chunks{X.rows, tile_size}, [&](Range rows, int worker) {
      embedding.load(X, {}, rows, tiles[worker]);
      copy_on_host(embedding.leading_coordinates(tiles[worker]),
                   out.slice_rows(rows.first, rows.count));
    });
    return out;
  }

  /// Leaves the rows in `staging`.
  GridRows round(const DenseView& X, Order order, Range places, Staging& staging) const {
    constexpr std::int32_t near_everything = -1'000'000'000;
    if (staging.rows.size() == 0) staging.rows = GridBuffer(tile_size, grid.stride());
    const GridRows rows = staging.rows.from(0);
    embedding.load(X, order, places, staging.embedded);
    grid.round(embedding.coordinates(staging.embedded), rows);
    for (Index k = 0; k < places.count; ++k) {
      if (std::isinf(rows.errors[k])) rows.half_norms[k] = near_everything;
    }
    return rows;
  }

  GridPanels panels(const DenseView& X, Index tile, Staging& staging) const {
    if (pairs_.size() > 0)
      return {&pairs_[tile * tile_words_], &half_norms_[tile * tile_size], tile_size};
    lay_out(X, tile, staging, staging.pairs.reserve(tile_words_), staging.half_norms.data());
    return {staging.pairs.data(), staging.half_norms.data(), tile_size};
  }

  [[nodiscard]] Order order() const { return tree ? tree->order() : Order{}; }

  Embedding embedding;
  Grid grid;
  std::unique_ptr<BoxTree> tree;  ///< Null if none would pay.

 private:
  static Grid grid_for(const SearchJob& job, const Embedding& embedding) {
    const Matrix sample = embedding.sample(job.points.dense());
    const std::vector<float> values(sample.values().begin(), sample.values().end());
    return {job.machine, row_major(values.data(), sample.rows(), sample.columns()), 2};
  }

  void lay_out(const DenseView& X, Index tile, Staging& staging, std::int32_t* pairs,
               std::int32_t* half_norms) const {
    const Range places = Chunks{X.rows, tile_size}[tile];
    const GridRows rows = round(X, order(), places, staging);
    if (places.count < tile_size) std::fill_n(pairs, tile_words_, 0);
    to_panels(rows, places.count, lanes_, pairs);
    std::fill(std::copy_n(rows.half_norms, places.count, half_norms), half_norms + tile_size, 0);
  }

  Index lanes_;
  Index tile_words_;
  Buffer<std::int32_t> pairs_;
  Buffer<std::int32_t> half_norms_;
};

class GridSearch final : public Search {
 public:
  explicit GridSearch(const SearchJob& job)
      : Search(job),
        index_(layouts().get(Layout::point_grid,
                             [&] {
                               // A kept index is built for as many queries as points.
                               return GridIndex(
                                   job, (job.layouts != nullptr ? job.points : job.queries).rows());
                             })),
        scratch_(job.machine.context) {
    point_order = index_.order();
    if (job.is_self) query_order = point_order;
    if (job.is_self || !index_.tree) return;
    const Context& context = job.machine.context;
    Buffer<float> leading;
    homes_ = index_.tree->homes_of(
        context, index_.leading_coordinates(context, job.queries.dense(), leading));
    query_order = {homes_.order.span()};
  }

  void run(Range block, Reducer& reducer, int worker) override {
    const Mask open = reducer.open_queries(block.count);
    if (open == 0) return;
    Scratch& scratch = scratch_[worker];
    scratch.rows = index_.round(job_.queries.dense(), query_order, block, scratch.queries);
    for (int query = 0; query < block.count; ++query) follow_limit(query, reducer, scratch);
    const BoxTree::Visit visit = [&](Index tile, Mask asking) {
      filter(block, asking, tile, reducer, scratch);
    };
    if (!index_.tree) {
      for (Index tile = 0; tile < tiles(); ++tile) {
        if (tile % 16 == 0) checkpoint(job_.machine.context);
        if (reducer.needs({tile, 1})) visit(tile, reducer.open_queries(block.count));
      }
      return;
    }
    const DenseView leading = index_.embedding.leading_coordinates(scratch.queries.embedded);
    double* columns = scratch.columns.reserve(tile_size * leading.columns);
    std::fill_n(columns, tile_size * leading.columns, 0.0);
    copy_on_host(leading,
                 column_major(columns, tile_size, leading.columns).slice_rows(0, block.count));
    // A box costs as much as a tile of a few columns.
    const Index least_tested = std::max<Index>(64 / index_.grid.stride(), 1);
    const QueryColumns queries{{}, columns, leading.columns, scratch.squared_reaches.data()};
    index_.tree->walk({job_.machine, queries, reducer, visit, least_tested}, block,
                      job_.is_self ? nullptr : &homes_);
  }

 private:
  struct Scratch {
    alignas(64) std::array<double, tile_size> squared_reaches{};
    std::array<std::int32_t, tile_size> most_steps{};  ///< In half squared steps of the grid.
    std::array<double, tile_size> followed{};
    Staging queries;
    Staging points;
    GridRows rows{};
    Buffer<double> columns;
    Buffer<std::int32_t> half_squares;
  };

  void follow_limit(int query, const Reducer& reducer, Scratch& scratch) const {
    const double limit = scratch.followed[query] = reducer.limits[query];
    const double reach =
        index_.embedding.reach(std::max(limit, 0.0), scratch.queries.embedded.norms[query]);
    const double steps = reach * index_.grid.scale() + 2 * index_.grid.rounding();
    scratch.squared_reaches[query] = limit < 0 ? -1 : reach * reach;
    scratch.most_steps[query] = static_cast<std::int32_t>(std::min(steps * steps / 2 + 2, 2e9));
  }

  /// Of many long rows, those that set the limit are best measured first.
  [[nodiscard]] Mask likeliest(const std::int32_t* half_squares, Mask candidates) const {
    if (job_.points.columns() < 128 || std::popcount(candidates) < 2 * job_.horizon + 8)
      return candidates;
    std::int32_t values[tile_size];
    std::int32_t* end = values;
    for_each_lane(candidates, [&](int lane) { *end++ = half_squares[lane]; });
    std::nth_element(values, values + job_.horizon - 1, end);
    Mask chosen = 0;
    for_each_lane(candidates, [&](int lane) {
      chosen |= Mask{half_squares[lane] <= values[job_.horizon - 1]} << lane;
    });
    return chosen;
  }

  void filter(Range block, Mask asking, Index tile, Reducer& reducer, Scratch& scratch) const {
    std::int32_t list[tile_size];
    Mask near[tile_size];
    Index count = 0;
    for_each_lane(asking, [&](int query) { list[count++] = query; });
    if (count == 0) return;
    std::int32_t* half_squares = scratch.half_squares.reserve(Index{tile_size} * tile_size);
    job_.machine.routines.grid.half_squares(
        scratch.rows, list, count, index_.panels(job_.points.dense(), tile, scratch.points),
        half_squares);
    if (!routines_.mask_steps(half_squares, list, count, scratch.most_steps.data(), near)) return;
    for (Index k = 0; k < count; ++k) {
      if (near[k] == 0) continue;
      const int query = list[k];
      const auto catch_up = [&] {
        if (reducer.limits[query] != scratch.followed[query]) follow_limit(query, reducer, scratch);
      };
      const std::int32_t* own = half_squares + k * tile_size;
      const Mask candidates = near[k] & lanes_of(tile);
      const Mask first = reducer.has_fixed_limits ? candidates : likeliest(own, candidates);
      for (const Mask lanes : {first, candidates & ~first}) {
        if (lanes == 0) continue;
        confirm(block, query, tile, lanes, reducer, [&](int lane) {
          catch_up();
          return own[lane] <= scratch.most_steps[query];
        });
      }
      catch_up();
    }
  }

  const GridIndex& index_;
  Homes homes_;
  PerWorker<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<Search> grid_search(const SearchJob& job) {
  return std::make_unique<GridSearch>(job);
}

}  // namespace hasten::cpu
