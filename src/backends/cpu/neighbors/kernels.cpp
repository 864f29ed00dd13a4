#include <numeric>

#include "backends/cpu/neighbors/density.hpp"
#include "core/constants.hpp"

namespace hasten::cpu {
namespace {

/// Blocks of queries, each against parts of the tiles if there are too few to occupy the threads.
struct Tasks {
  explicit Tasks(const Search& search)
      : blocks{search.job().queries.rows(), tile_size}, parts{search.tiles(), search.tiles()} {
    const SearchJob& job = search.job();
    const Index work = blocks.total * job.points.rows() * values_per_row(job.points);
    const Index wanted = std::min<Index>(thread_count(job.machine.context), 1 + (work >> 17));
    if (wanted == 1 || blocks.count() >= 4 * wanted) return;
    // Each part finds its own nearest points, before it can rule any out.
    const bool is_worth_parts =
        blocks.total <= 2 * tile_size || job.points.rows() > 256 * wanted * job.horizon;
    if (search.splits() && !search.is_spatial() && is_worth_parts)
      parts.step = ceil_div(parts.total, wanted / std::gcd(wanted, blocks.count()));
    else
      blocks.step =
          std::clamp<Index>(blocks.total / (4 * wanted), search.splits() ? 8 : 1, tile_size);
  }

  [[nodiscard]] Index count() const { return blocks.count() * parts.count(); }
  [[nodiscard]] Range block(Index task) const { return blocks[task / parts.count()]; }
  [[nodiscard]] Range part(Index task) const { return parts[task % parts.count()]; }

  Chunks blocks;
  Chunks parts;
};

class PartReducer : public Reducer {
 public:
  PartReducer(const Search& search, Range part) : order_(search.point_order), part_(part) {}

  bool needs(Range tiles) final { return tiles.end() > part_.first && tiles.first < part_.end(); }

 protected:
  Order order_;

 private:
  Range part_;
};

struct Candidate {
  double distance = infinity;
  std::uint32_t row = ~std::uint32_t{0};

  bool operator<(const Candidate& other) const {
    // Ties are rare, so this branch is predicted, and the comparison after it needs none.
    if (distance == other.distance) [[unlikely]]
      return row < other.row;
    return distance < other.distance;
  }
};

/// Short lists stay sorted. Long ones are heaps, until `finish`.
class Nearest final : public PartReducer {
 public:
  Nearest(const Search& search, Range part, Index count, std::span<Candidate> lists)
      : PartReducer(search, part), count_(count), lists_(lists) {
    has_fixed_limits = false;
    limits.fill(Candidate{}.distance);
    std::ranges::fill(lists, Candidate{});
  }

  void take(int query, Index tile, Mask points, const double* distances) override {
    Candidate* list = &lists_[query * count_];
    const Candidate& worst = list[is_heap() ? 0 : count_ - 1];
    for_each_lane(points, [&](int lane) {
      if (distances[lane] > worst.distance) return;
      const Candidate next{distances[lane],
                           static_cast<std::uint32_t>(order_[tile * tile_size + lane])};
      if (next < worst) is_heap() ? replace_top(list, next) : insert(list, next);
    });
    limits[query] = worst.distance;
  }

  void finish() const {
    for (auto list = lists_.begin(); is_heap() && list != lists_.end(); list += count_)
      std::sort(list, list + count_);
  }

 private:
  [[nodiscard]] bool is_heap() const { return count_ > 64; }

  void insert(Candidate* list, const Candidate& next) const {
    Index place = count_ - 1;
    for (; place > 0 && next < list[place - 1]; --place) list[place] = list[place - 1];
    list[place] = next;
  }

  void replace_top(Candidate* heap, const Candidate& next) const {
    Index place = 0;
    for (Index child = 1; child < count_; place = child, child = 2 * child + 1) {
      if (child + 1 < count_) child += static_cast<Index>(heap[child] < heap[child + 1]);
      if (!(next < heap[child])) break;
      heap[place] = heap[child];
    }
    heap[place] = next;
  }

  Index count_;
  std::span<Candidate> lists_;
};

/// The neighbours of a block of queries, one query's after another's.
struct Lists {
  std::array<Index, tile_size> sizes{};
  std::vector<std::int32_t> rows;
  std::vector<double> distances;
};

class Collector final : public PartReducer {
 public:
  using Found = std::array<std::vector<Candidate>, tile_size>;

  Collector(const Search& search, Range part, Found& found)
      : PartReducer(search, part), found_(found) {}

  void take(int query, Index tile, Mask points, const double* distances) override {
    for_each_lane(points, [&](int lane) {
      found_[query].push_back(
          {distances[lane], static_cast<std::uint32_t>(order_[tile * tile_size + lane])});
    });
  }

  [[nodiscard]] Lists finish(bool with_distances) const {
    Lists lists;
    for (int query = 0; query < tile_size; ++query) lists.sizes[query] = std::ssize(found_[query]);
    lists.rows.reserve(std::reduce(lists.sizes.begin(), lists.sizes.end()));
    if (with_distances) lists.distances.reserve(lists.rows.capacity());
    for (auto& list : found_) {
      for (const Candidate& candidate : list) {
        lists.rows.push_back(static_cast<std::int32_t>(candidate.row));
        if (with_distances) lists.distances.push_back(candidate.distance);
      }
      list.clear();
    }
    return lists;
  }

 private:
  Found& found_;
};

class CpuNeighbors final : public NeighborKernels {
 public:
  explicit CpuNeighbors(const Machine& machine) : machine_(machine) {}

  void nearest(const PointSet& points, const Table* queries, Index count, Index* rows,
               double* reduced) override {
    const ChosenSearch search(machine_, points, queries, count);
    const Tasks tasks(*search);
    const auto write = [&](Index place, const Candidate* list) {
      const Index first = search->query_order[place] * count;
      for (Index k = 0; k < count; ++k) {
        rows[first + k] = static_cast<std::int32_t>(list[k].row);
        reduced[first + k] = list[k].distance;
      }
    };
    const Index parts = tasks.parts.count();
    std::vector<Candidate> shared(parts > 1 ? tasks.blocks.total * parts * count : 0);
    PerWorker<std::vector<Candidate>> scratch(machine_.context);
    parallel_for(machine_.context, tasks.count(), [&](Index task, int worker) {
      const Range block = tasks.block(task);
      scratch[worker].resize(block.count * count);
      Nearest reducer(*search, tasks.part(task), count, scratch[worker]);
      search->run(block, reducer, worker);
      reducer.finish();
      for (Index place = block.first; place < block.end(); ++place) {
        const Candidate* list = &scratch[worker][(place - block.first) * count];
        if (parts == 1)
          write(place, list);
        else
          std::copy_n(list, count, &shared[(place * parts + task % parts) * count]);
      }
    });
    for (Index place = 0; parts > 1 && place < tasks.blocks.total; ++place) {
      Candidate* list = &shared[place * parts * count];
      std::partial_sort(list, list + count, list + parts * count);
      write(place, list);
    }
  }

  Neighbors within(const PointSet& points, const Table* queries, Doubles limits,
                   bool with_distances) override {
    const ChosenSearch search(machine_, points, queries);
    const Order order = search->query_order;
    const Tasks tasks(*search);
    std::vector<Lists> lists(tasks.count());
    PerWorker<Collector::Found> scratch(machine_.context);
    parallel_for(machine_.context, tasks.count(), [&](Index task, int worker) {
      const Range block = tasks.block(task);
      Collector reducer(*search, tasks.part(task), scratch[worker]);
      for (Index k = 0; k < block.count; ++k) reducer.limits[k] = limits[order[block.first + k]];
      search->run(block, reducer, worker);
      lists[task] = reducer.finish(with_distances);
    });

    Neighbors found{std::vector<Index>(tasks.blocks.total + 1), {}, {}};
    for (Index task = 0; task < tasks.count(); ++task) {
      const Range block = tasks.block(task);
      for (Index k = 0; k < block.count; ++k)
        found.offsets[order[block.first + k]] += lists[task].sizes[k];
    }
    // Each offset is at the end of its list, and falls to the start as that fills.
    std::inclusive_scan(found.offsets.begin(), found.offsets.end(), found.offsets.begin());
    found.rows = large_vector<Index>(found.offsets.back());
    if (with_distances) found.distances = large_vector<double>(found.offsets.back());
    parallel_for(machine_.context, Chunks{tasks.count(), tasks.parts.count()}, [&](Range run, int) {
      for (Index task = run.first; task < run.end(); ++task) {
        const Lists own = std::move(lists[task]);
        const Range block = tasks.block(task);
        for (Index k = 0, from = 0; k < block.count; from += own.sizes[k++]) {
          const Index to = found.offsets[order[block.first + k]] -= own.sizes[k];
          std::copy_n(own.rows.data() + from, own.sizes[k], found.rows.data() + to);
          if (with_distances)
            std::copy_n(own.distances.data() + from, own.sizes[k], found.distances.data() + to);
        }
      }
    });
    return found;
  }

  Reach reach(const PointSet& points, double limit, double least_weight, Doubles weights) override {
    return find_reach(*ChosenSearch(machine_, points, nullptr), limit, least_weight, weights);
  }

 private:
  Machine machine_;
};

}  // namespace

std::shared_ptr<NeighborKernels> neighbor_kernels(const Machine& machine) {
  return std::make_unique<CpuNeighbors>(machine);
}

}  // namespace hasten::cpu
