// Rows that are not cores by their own rank's rows alone go on tour to be weighed. Each rank's
// cores then meet those of half the others, pair by pair, in the kernel that one rank uses; so a
// dense cluster never has its pairs listed. What is left goes on tour again, to find its cluster.
#include <numeric>
#include <unordered_map>

#include "algorithms/neighbors/across_ranks.hpp"
#include "collective/collective.hpp"

namespace hasten::algorithms {
namespace {

constexpr Index unreached = std::numeric_limits<Index>::max();

/// Disjoint sets of row numbers, each known by its lowest.
class Sets {
 public:
  struct Link {
    Index row;
    Index lower;
  };

  Index root(Index row) {
    Index top = row;
    for (auto at = parents_.find(top); at != parents_.end(); at = parents_.find(top))
      top = at->second;
    while (row != top) row = std::exchange(parents_[row], top);
    return top;
  }

  void join(Index a, Index b) {
    const auto [low, high] = std::minmax({root(a), root(b)});
    if (low != high) parents_[high] = low;
  }

  void join_across(const Context& context) {
    std::vector<Link> links;
    links.reserve(parents_.size());
    for (const auto& [row, lower] : parents_) links.push_back({row, lower});
    for (const Link& link : gather_from_ranks(context, std::move(links)))
      join(link.row, link.lower);
  }

 private:
  std::unordered_map<Index, Index> parents_;
};

class Density {
 public:
  Density(Backend& backend, const PointSet& points, double limit)
      : backend_(backend), points_(points), limit_(limit) {}

  /// `is_core` has what the local rows alone make sure of.
  void find_cores(double least_weight, Doubles weights, std::vector<std::uint8_t>& is_core) const {
    struct Weighed {
      Index number;
      double weight;
    };
    tour_near(
        rows_where(is_core, 0),
        [&](Index row) { return Weighed{points_.numbers[row], value_or(weights, row, 1)}; },
        [&](Weighed& query, Index row) {
          if (points_.numbers[row] != query.number) query.weight += value_or(weights, row, 1);
        },
        [&](Index row, const Weighed& found) { is_core[row] = found.weight >= least_weight; });
  }

  /// For each of the cores, the lowest number in its cluster.
  [[nodiscard]] std::vector<Index> join_cores(std::span<const Index> cores) const {
    Communicator& ranks = *backend_.context.communicator;
    const Parcel own(backend_, points_.X, cores);
    std::vector<Index> lowest;
    for (const std::int32_t source : sources_in(own))
      lowest.push_back(points_.numbers[cores[source]]);
    Sets sets;
    Parcel visitors = own;
    std::vector<Index> theirs = lowest;
    for (int step = 1; 2 * step <= ranks.size(); ++step) {
      visitors.pass_on(ranks);
      theirs = ranks.pass_on(std::move(theirs));
      if (lowest.empty() || theirs.empty()) continue;
      Parcel both = own;
      both.append(visitors);
      const auto lowest_at = [&](std::size_t i) {
        return i < lowest.size() ? lowest[i] : theirs[i - lowest.size()];
      };
      const std::vector<std::int32_t> sources = sources_in(std::move(both));
      for (std::size_t i = 0; i < sources.size(); ++i)
        sets.join(lowest_at(i), lowest_at(sources[i]));
    }
    sets.join_across(backend_.context);
    for (Index& number : lowest) number = sets.root(number);
    return lowest;
  }

  /// Gives each of `others` the lowest of the cores' sources near it.
  void attach(std::span<const Index> others, std::vector<Index>& sources) const {
    const std::vector<Index> of_cores = sources;
    tour_near(
        others, [](Index) { return unreached; },
        [&](Index& source, Index row) { source = std::min(source, of_cores[row]); },
        [&](Index row, Index source) { sources[row] = source; });
  }

  static std::vector<Index> rows_where(std::span<const std::uint8_t> marks, std::uint8_t wanted) {
    std::vector<Index> rows;
    for (Index row = 0; row < std::ssize(marks); ++row) {
      if (marks[row] == wanted) rows.push_back(row);
    }
    return rows;
  }

 private:
  [[nodiscard]] std::vector<std::int32_t> sources_in(Parcel cores) const {
    if (cores.rows() == 0) return {};
    return backend_.neighbors->reach({cores.table(backend_), points_.metric}, limit_, 1, {})
        .sources;
  }

  /// Calls meet(state, local row) for each row of each rank that is near one of `rows`.
  template <class Start, class Meet, class Finish>
  void tour_near(std::span<const Index> rows, const Start& start, const Meet& meet,
                 const Finish& finish) const {
    using State = std::vector<decltype(start(0))>;
    const auto pack = [&](std::span<const Index> chosen) {
      State state(chosen.size());
      std::ranges::transform(chosen, state.begin(), start);
      return state;
    };
    const auto visit = [&](const Table& visitors, State& state) {
      // Nothing tells how long the lists will be, so they are asked for in runs that start short.
      constexpr Index wanted_pairs = Index{1} << 21;
      for (Index first = 0, count = 16; first < visitors.rows() && points_.X.rows() > 0;) {
        const Table run = visitors.slice_rows(first, std::min(count, visitors.rows() - first));
        const Neighbors near =
            backend_.neighbors->within(points_, &run, std::vector(run.rows(), limit_), false);
        for (Index q = 0; q < run.rows(); ++q) {
          for (Index k = near.offsets[q]; k < near.offsets[q + 1]; ++k)
            meet(state[first + q], near.rows[k]);
        }
        first += run.rows();
        count = std::clamp<Index>(count * wanted_pairs / (std::ssize(near.rows) + 1), 1,
                                  std::min<Index>(4 * count, 1 << 14));
      }
    };
    tour(backend_, points_.X, rows, tour_rows(points_.X, 16), pack, visit,
         [&](std::span<const Index> chosen, const State& state) {
           for (std::size_t i = 0; i < chosen.size(); ++i) finish(chosen[i], state[i]);
         });
  }

  Backend& backend_;
  const PointSet& points_;
  double limit_;
};

}  // namespace

DensityClusters dbscan_across_ranks(Backend& backend, const PointSet& points, double limit,
                                    double least_weight, Doubles weights) {
  const Index rows = points.X.rows();
  const Density density(backend, points, limit);
  const bool can_lose =
      on_any_rank(backend.context, !weights.empty() && std::ranges::min(weights) < 0);
  std::vector<std::uint8_t> is_core(rows);
  if (rows > 0 && !can_lose)
    is_core = backend.neighbors->reach(points, limit, least_weight, weights).is_core;
  density.find_cores(least_weight, weights, is_core);

  DensityClusters clusters{std::vector(rows, unreached), Density::rows_where(is_core, 1)};
  std::vector<Index> firsts;
  const std::vector<Index> lowest = density.join_cores(clusters.cores);
  for (std::size_t i = 0; i < lowest.size(); ++i) {
    clusters.labels[clusters.cores[i]] = lowest[i];
    if (lowest[i] == points.numbers[clusters.cores[i]]) firsts.push_back(lowest[i]);
  }
  density.attach(Density::rows_where(is_core, 0), clusters.labels);

  firsts = gather_from_ranks(backend.context, std::move(firsts));
  std::ranges::sort(firsts);
  for (Index& label : clusters.labels)
    label = label == unreached ? -1 : std::ranges::lower_bound(firsts, label) - firsts.begin();
  return clusters;
}

}  // namespace hasten::algorithms
