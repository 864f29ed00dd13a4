#include "backends/cpu/manifold/bridges.hpp"

#include <limits>

#include "core/constants.hpp"

namespace hasten::cpu {
namespace {

constexpr std::int32_t mixed = -1;

/// The job's components and floors by place, and where whole tiles are in one component.
struct Terrain {
  Terrain(const Search& search, const BridgeJob& job)
      : order(search.point_order),
        components(std::ssize(job.components)),
        floors(components.size()),
        owners(search.tiles()),
        run_ends(search.tiles()),
        owned_tiles(components.size(), 0) {
    const Chunks tiles{components.size(), tile_size};
    for (Index tile = tiles.count() - 1; tile >= 0; --tile) {
      std::int32_t& owner = owners[tile] = job.components[order[tiles[tile].first]];
      for (Index place = tiles[tile].first; place < tiles[tile].end(); ++place) {
        components[place] = job.components[order[place]];
        floors[place] = job.floors[order[place]];
        owner = components[place] == owner ? owner : mixed;
      }
      const bool goes_on = tile + 1 < tiles.count() && owners[tile + 1] == owner;
      run_ends[tile] = goes_on ? run_ends[tile + 1] : tile + 1;
      if (owner != mixed) ++owned_tiles[owner];
    }
  }

  /// Queries of a large component search apart from others, so that they can pass over its tiles.
  [[nodiscard]] std::int32_t party_of(Index place) const {
    return owned_tiles[components[place]] >= 8 ? components[place] : mixed;
  }

  Order order;
  Buffer<std::int32_t> components;
  Buffer<double> floors;
  Buffer<std::int32_t> owners;
  Buffer<Index> run_ends;  ///< The first later tile that has another owner.
  Buffer<std::int32_t> owned_tiles;
};

struct Bridge {
  double weight = infinity;
  Index row = std::numeric_limits<Index>::max();
  double distance = 0;

  bool operator<(const Bridge& other) const {
    return weight < other.weight || (weight == other.weight && row < other.row);
  }
};

class Lightest final : public Reducer {
 public:
  using Lists = std::array<std::vector<Bridge>, tile_size>;

  Lightest(const Terrain& terrain, const BridgeJob& job, Index first, Mask asking, Lists& lists)
      : terrain_(terrain),
        job_(job),
        first_(first),
        party_(terrain.components[first + std::countr_zero(asking)]),
        lists_(lists) {
    has_fixed_limits = false;
    limits.fill(-1);
    for_each_lane(asking, [&](int query) {
      limits[query] = job.limits[terrain.order[first + query]];
      party_ = terrain.components[first + query] == party_ ? party_ : mixed;
    });
  }

  bool needs(Range tiles) override {
    return party_ == mixed || terrain_.owners[tiles.first] != party_ ||
           terrain_.run_ends[tiles.first] < tiles.end();
  }

  Mask wanted(int query, Index tile, Mask points) override {
    const std::int32_t own = terrain_.components[first_ + query];
    if (terrain_.owners[tile] == own) return 0;
    Mask open = 0;
    for_each_lane(points, [&](int lane) {
      const Index place = tile * tile_size + lane;
      if (terrain_.components[place] != own && admits(query, bridge_to(query, place, 0)))
        open |= bit(lane);
    });
    return open;
  }

  void take(int query, Index tile, Mask points, const double* distances) override {
    for_each_lane(wanted(query, tile, points), [&](int lane) {
      const Bridge bridge = bridge_to(query, tile * tile_size + lane, distances[lane]);
      if (!admits(query, bridge)) return;
      if (bridge.weight * job_.slack < limits[query]) limits[query] = bridge.weight * job_.slack;
      lists_[query].push_back(bridge);
      if (std::ssize(lists_[query]) == 2 * job_.most) trim(query);
    });
  }

  void finish(int query, std::vector<Edge>& edges) {
    trim(query);
    std::sort(lists_[query].begin(), lists_[query].end());
    const auto from = static_cast<std::int32_t>(terrain_.order[first_ + query]);
    for (const Bridge& bridge : lists_[query])
      edges.push_back({from, static_cast<std::int32_t>(bridge.row), bridge.distance});
    lists_[query].clear();
  }

 private:
  [[nodiscard]] Bridge bridge_to(int query, Index place, double distance) const {
    return {std::max({terrain_.floors[first_ + query], terrain_.floors[place], distance}),
            terrain_.order[place], distance};
  }
  [[nodiscard]] bool admits(int query, const Bridge& bridge) const {
    return bridge.weight <= limits[query] && bridge < lasts_[query];
  }

  void trim(int query) {
    std::vector<Bridge>& list = lists_[query];
    std::erase_if(list, [&](const Bridge& bridge) { return bridge.weight > limits[query]; });
    if (std::ssize(list) <= job_.most) return;
    std::nth_element(list.begin(), list.begin() + job_.most - 1, list.end());
    list.resize(job_.most);
    lasts_[query] = list.back();
  }

  const Terrain& terrain_;
  const BridgeJob& job_;
  Index first_;
  std::int32_t party_;
  Lists& lists_;
  std::array<Bridge, tile_size> lasts_{};  ///< Of the lists that have been full.
};

}  // namespace

std::vector<Edge> find_bridges(Search& search, const BridgeJob& job) {
  const Context& context = search.job().machine.context;
  const Terrain terrain(search, job);
  const Chunks blocks{search.job().points.rows(), tile_size};
  const Chunks runs{blocks.count(), std::clamp<Index>(blocks.count() / 256, 1, 16)};
  PerWorker<Lightest::Lists> lists(context);
  const auto search_run = [&](Range run, int worker) {
    std::vector<Edge> found;
    for (Index tile = run.first; tile < run.end(); ++tile) {
      const Range block = blocks[tile];
      Mask open = 0;
      for (int query = 0; query < block.count; ++query)
        open |= Mask{job.limits[terrain.order[block.first + query]] >= 0} << query;
      while (open != 0) {
        const std::int32_t party = terrain.party_of(block.first + std::countr_zero(open));
        Mask asking = 0;
        for_each_lane(open, [&](int query) {
          asking |= Mask{terrain.party_of(block.first + query) == party} << query;
        });
        open &= ~asking;
        Lightest reducer(terrain, job, block.first, asking, lists[worker]);
        search.run(block, reducer, worker);
        for_each_lane(asking, [&](int query) { reducer.finish(query, found); });
      }
    }
    return found;
  };
  std::vector<Edge> edges;
  ordered_reduce(context, runs, search_run, [&](const std::vector<Edge>& found) {
    edges.insert(edges.end(), found.begin(), found.end());
  });
  return edges;
}

}  // namespace hasten::cpu
