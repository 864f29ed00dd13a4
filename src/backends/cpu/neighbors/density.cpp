// Three passes: find the cores, join those that are near each other, attach the borders. All of
// them work on places, and a block of queries is one tile.
#include "backends/cpu/neighbors/density.hpp"

#include <atomic>
#include <numeric>

#include "core/constants.hpp"
#include "core/dense.hpp"

namespace hasten::cpu {
namespace {

/// Disjoint sets that many threads join at once. A parent is never above its child.
class Sets {
 public:
  explicit Sets(Index size) : parents_(size) {
    std::iota(parents_.data(), parents_.data() + size, 0);
  }

  [[nodiscard]] std::int32_t root(Index place) const {
    auto member = static_cast<std::int32_t>(place);
    for (;;) {
      const std::int32_t parent = at(member).load(std::memory_order_relaxed);
      const std::int32_t grandparent = at(parent).load(std::memory_order_relaxed);
      if (parent == grandparent) return parent;
      at(member).store(grandparent, std::memory_order_relaxed);
      member = grandparent;
    }
  }

  void join(Index a, Index b) const {
    for (;;) {
      const auto [low, high] = std::minmax({root(a), root(b)});
      std::int32_t expected = high;
      if (low == high || at(high).compare_exchange_weak(expected, low)) return;
    }
  }

 private:
  [[nodiscard]] std::atomic_ref<std::int32_t> at(Index place) const {
    return std::atomic_ref(parents_[place]);
  }

  Buffer<std::int32_t> parents_;
};

struct TileState {
  Mask cores = 0;
  Mask borders = 0;  ///< Not cores, but with a neighbour.
  Mask joined = 0;   ///< Cores that are known to be in one set with the tile's first.
};

class TileReducer : public Reducer {
 public:
  TileReducer(Index tile, Mask asking, double limit) : own_(tile) {
    for (int query = 0; query < tile_size; ++query)
      limits[query] = (asking & bit(query)) != 0 ? limit : -1;
  }

 protected:
  Index own_;
};

/// A precomputed distance from a row to itself need not be zero.
bool counts_itself(const SearchJob& job, Index row, double limit) {
  if (job.measure.form != Form::given) return true;
  if (!job.points.is_sparse()) return value_at(job.points.dense(), row, row) <= limit;
  bool counts = true;
  for_each_entry(job.points.sparse(), row, [&](Index column, double distance) {
    counts &= column != row || distance <= limit;
  });
  return counts;
}

class Counter final : public TileReducer {
 public:
  /// A query stops at a weight of `enough`.
  Counter(const Search& search, Index tile, double limit, Doubles weights, double enough)
      : TileReducer(tile, search.lanes_of(tile), limit),
        order_(search.point_order),
        weights_(weights),
        enough_(enough) {
    for_each_lane(search.lanes_of(tile), [&](int query) {
      const Index row = order_[tile * tile_size + query];
      if (counts_itself(search.job(), row, limit)) add(query, value_or(weights, row, 1));
    });
  }

  Mask wanted(int query, Index tile, Mask points) override {
    return tile == own_ ? points & ~bit(query) : points;
  }
  void take(int query, Index tile, Mask points, const double* /*distances*/) override {
    points = wanted(query, tile, points);
    accompanied |= Mask{points != 0} << query;
    if (weights_.empty()) return add(query, std::popcount(points));
    for_each_lane(points, [&](int lane) { add(query, weights_[order_[tile * tile_size + lane]]); });
  }

  std::array<double, tile_size> totals{};
  Mask accompanied = 0;

 private:
  void add(int query, double weight) {
    totals[query] += weight;
    limits[query] = totals[query] >= enough_ ? -1 : limits[query];
  }

  Order order_;
  Doubles weights_;
  double enough_;
};

/// Joins the cores of a tile with those of some tiles.
class Joiner final : public TileReducer {
 public:
  Joiner(std::span<TileState> states, const Sets& sets, Index tile, double limit, Range others)
      : TileReducer(tile, states[tile].cores, limit),
        states_(states),
        sets_(sets),
        others_(others) {}

  bool needs(Range tiles) override {
    if (tiles.end() <= others_.first || tiles.first >= others_.end()) return false;
    if (tiles.count > 1) return true;
    const Index tile = tiles.first;
    // This is what keeps a dense cluster from costing a look at every pair.
    return states_[tile].cores != 0 &&
           !(is_whole(tile) && is_whole(own_) && is_with(anchor(own_), tile));
  }
  Mask wanted(int query, Index tile, Mask points) override {
    if (tile < others_.first) return 0;
    points &= states_[tile].cores & (tile == own_ ? ~first_lanes(query + 1) : ~Mask{0});
    const Mask known = points & joined(tile).load(std::memory_order_relaxed);
    return known != 0 && is_with(own_ * tile_size + query, tile) ? points & ~known : points;
  }
  void take(int query, Index tile, Mask points, const double* /*distances*/) override {
    points = wanted(query, tile, points);
    if (points == 0) return;
    const Index place = own_ * tile_size + query;
    const Mask known = points & joined(tile).load(std::memory_order_relaxed);
    if (known != 0) sets_.join(place, anchor(tile));
    for_each_lane(points & ~known, [&](int lane) { sets_.join(place, tile * tile_size + lane); });
    if (points != known && is_with(place, tile))
      joined(tile).fetch_or(points, std::memory_order_relaxed);
  }

  void note_joined() const {
    Mask found = 0;
    for_each_lane(states_[own_].cores,
                  [&](int lane) { found |= Mask{is_with(own_ * tile_size + lane, own_)} << lane; });
    joined(own_).fetch_or(found, std::memory_order_relaxed);
  }

 private:
  [[nodiscard]] std::atomic_ref<Mask> joined(Index tile) const {
    return std::atomic_ref(states_[tile].joined);
  }
  [[nodiscard]] Index anchor(Index tile) const {
    return tile * tile_size + std::countr_zero(states_[tile].cores);
  }
  [[nodiscard]] bool is_whole(Index tile) const {
    return joined(tile).load(std::memory_order_relaxed) == states_[tile].cores;
  }
  [[nodiscard]] bool is_with(Index place, Index tile) const {
    return sets_.root(place) == sets_.root(anchor(tile));
  }

  std::span<TileState> states_;
  const Sets& sets_;
  Range others_;
};

/// Gives each border the lowest source among the cores near it.
class Attacher final : public TileReducer {
 public:
  Attacher(std::span<const TileState> states, Index tile, double limit,
           std::span<std::uint32_t> sources)
      : TileReducer(tile, states[tile].borders, limit), states_(states), sources_(sources) {}

  bool needs(Range tiles) override { return tiles.count > 1 || states_[tiles.first].cores != 0; }
  Mask wanted(int /*query*/, Index tile, Mask points) override {
    return points & states_[tile].cores;
  }
  void take(int query, Index tile, Mask points, const double* /*distances*/) override {
    std::uint32_t& source = sources_[own_ * tile_size + query];
    for_each_lane(wanted(query, tile, points),
                  [&](int lane) { source = std::min(source, sources_[tile * tile_size + lane]); });
  }

 private:
  std::span<const TileState> states_;
  std::span<std::uint32_t> sources_;
};

/// Precomputed distances need not be symmetric, so each core in turn spreads to all that it leads
/// to and that no lower one has reached.
class Spreader final : public Reducer {
 public:
  Spreader(Reach& reach, double limit) : reach_(reach) { limits[0] = limit; }

  void spread(Search& search, std::int32_t core) {
    source_ = core;
    for (arrive(core); !pending_.empty();) {
      checkpoint(search.job().machine.context);
      const Index row = pending_.back();
      pending_.pop_back();
      search.run({row, 1}, *this, 0);
    }
  }
  void take(int /*query*/, Index tile, Mask points, const double* /*distances*/) override {
    for_each_lane(points, [&](int lane) { arrive(tile * tile_size + lane); });
  }

 private:
  void arrive(Index row) {
    if (reach_.sources[row] >= 0) return;
    reach_.sources[row] = source_;
    if (reach_.is_core[row] != 0) pending_.push_back(row);
  }

  Reach& reach_;
  std::int32_t source_ = 0;
  std::vector<Index> pending_;
};

template <class Visit>
void for_each_tile(const Search& search, const Visit& visit) {
  const Chunks blocks{search.job().points.rows(), tile_size};
  const Chunks runs{blocks.count(), std::clamp<Index>(blocks.count() / 512, 1, 16)};
  parallel_for(search.job().machine.context, runs, [&](Range run, int worker) {
    for (Index tile = run.first; tile < run.end(); ++tile) visit(tile, blocks[tile], worker);
  });
}

std::vector<TileState> find_cores(Search& search, double limit, double least, Doubles weights) {
  const bool only_gains = weights.empty() || std::ranges::min(weights) >= 0;
  const double enough = only_gains ? least : infinity;
  std::vector<TileState> states(search.tiles());
  for_each_tile(search, [&](Index tile, Range block, int worker) {
    Counter counter(search, tile, limit, weights, enough);
    search.run(block, counter, worker);
    Mask cores = 0;
    for (int lane = 0; lane < block.count; ++lane)
      cores |= Mask{counter.totals[lane] >= least} << lane;
    states[tile] = {cores, counter.accompanied & ~cores, cores & -cores};
  });
  return states;
}

/// For each place: the lowest row in its set if it is a core, else all ones.
std::vector<std::uint32_t> join_cores(Search& search, std::span<TileState> states, double limit) {
  const Sets sets(search.job().points.rows());
  const auto join = [&](Index skipped, Index count) {
    for_each_tile(search, [&](Index tile, Range block, int worker) {
      if (states[tile].cores == 0) return;
      Joiner joiner(states, sets, tile, limit, {tile + skipped, count});
      search.run(block, joiner, worker);
      joiner.note_joined();
    });
  };
  // Once each tile is joined within, one pair is enough to join two.
  if (search.is_spatial()) join(0, 1);
  join(search.is_spatial() ? 1 : 0, search.tiles());

  std::vector<std::uint32_t> sources(search.job().points.rows(), ~std::uint32_t{0});
  const auto for_each_core = [&](const auto& visit) {
    for (Index tile = 0; tile < search.tiles(); ++tile)
      for_each_lane(states[tile].cores, [&](int lane) { visit(tile * tile_size + lane); });
  };
  for_each_core([&](Index place) {
    std::uint32_t& lowest = sources[sets.root(place)];
    lowest = std::min(lowest, static_cast<std::uint32_t>(search.point_order[place]));
  });
  for_each_core([&](Index place) { sources[place] = sources[sets.root(place)]; });
  return sources;
}

}  // namespace

Reach find_reach(Search& search, double limit, double least_weight, Doubles weights) {
  const Index rows = search.job().points.rows();
  std::vector<TileState> states = find_cores(search, limit, least_weight, weights);
  Reach reach{std::vector<std::uint8_t>(rows), std::vector<std::int32_t>(rows, -1)};
  for (Index tile = 0; tile < search.tiles(); ++tile) {
    for_each_lane(states[tile].cores, [&](int lane) {
      reach.is_core[search.point_order[tile * tile_size + lane]] = 1;
    });
  }
  if (search.job().measure.form == Form::given) {
    Spreader spreader(reach, limit);
    for (std::int32_t row = 0; row < rows; ++row) {
      if (reach.is_core[row] != 0) spreader.spread(search, row);
    }
    return reach;
  }
  std::vector<std::uint32_t> sources = join_cores(search, states, limit);
  for_each_tile(search, [&](Index tile, Range block, int worker) {
    Attacher attacher(states, tile, limit, sources);
    if (states[tile].borders != 0) search.run(block, attacher, worker);
    for (Index place = block.first; place < block.end(); ++place)
      reach.sources[search.point_order[place]] = static_cast<std::int32_t>(sources[place]);
  });
  return reach;
}

}  // namespace hasten::cpu
