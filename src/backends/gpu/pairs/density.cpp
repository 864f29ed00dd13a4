#include "backends/gpu/pairs/density.hpp"

namespace hasten::gpu {
namespace {

constexpr std::int32_t unreached = std::numeric_limits<std::int32_t>::max();

/// For a value that other threads change, of which an old state would cost only time.
template <class T>
HASTEN_DEVICE T latest(const T* value) {
  return *static_cast<const volatile T*>(value);
}

struct Tally {
  const std::int64_t* weights;
  std::int64_t* totals;
  std::int64_t enough;
  bool skips_self;

  HASTEN_DEVICE bool wants(int query, int point) const {
    return !(skips_self && query == point) && latest(totals + query) < enough;
  }
  template <class Real>
  HASTEN_DEVICE void take(Index, int query, int point, Real) const {
    atomic_add(totals + query, weights[point]);
  }
};

/// Disjoint sets in which a parent is never above its child (Playne and Hawick, 2018).
struct Join {
  std::int32_t* parents;

  HASTEN_DEVICE int root(int row) const {
    const int first = latest(parents + row);
    int top = first;
    for (int above = latest(parents + top); above != top; above = latest(parents + top))
      top = above;
    if (top != first) atomic_min(parents + row, top);
    return top;
  }
  HASTEN_DEVICE bool wants(int query, int point) const { return root(query) != root(point); }
  template <class Real>
  HASTEN_DEVICE void take(Index, int a, int b, Real) const {
    for (a = root(a), b = root(b); a != b; a = root(a), b = root(b)) {
      const int high = a > b ? a : b;
      b = a > b ? b : a;
      // If another thread has given it a parent, that one is joined in its place.
      a = atomic_min(parents + high, b);
    }
  }
  HASTEN_DEVICE void operator()(Index row) const {
    if (parents[row] != unreached) root(static_cast<int>(row));
  }
};

struct WriteLabels {
  Join join;
  const std::int32_t* rows;
  std::int32_t* labels;

  HASTEN_DEVICE void operator()(Index place) const { labels[place] = join.root(rows[place]); }
};

/// Passes each core's source on to the points near it.
struct Spread {
  std::int32_t* sources;
  int* changed;

  HASTEN_DEVICE bool wants(int query, int point) const {
    return latest(sources + query) < latest(sources + point);
  }
  template <class Real>
  HASTEN_DEVICE void take(Index, int query, int point, Real) const {
    atomic_min(sources + point, latest(sources + query));
    *changed = 1;
  }
};

/// Weights as whole numbers, whose sums do not depend on their order.
struct WholeWeights {
  WholeWeights(Index rows, Doubles weights, double least_weight) : values(rows) {
    double total = weights.empty() ? static_cast<double>(rows) : 0;
    for (const double weight : weights) total += std::abs(weight);
    const int bits = total > 0 ? 60 - std::ilogb(total) : 0;
    for (Index row = 0; row < rows; ++row)
      values[row] = std::llround(std::ldexp(value_or(weights, row, 1), bits));
    least = std::llround(std::clamp(std::ceil(std::ldexp(least_weight, bits)), -0x1p62, 0x1p62));
    enough = std::ranges::min(values) >= 0 ? least : std::numeric_limits<std::int64_t>::max();
  }

  std::vector<std::int64_t> values;
  std::int64_t least;
  std::int64_t enough;  ///< A total that can only stay above `least`.
};

template <class Real>
class Density {
 public:
  Density(Queue& queue, const SweepPlan& plan, double limit)
      : queue_(queue),
        plan_(plan),
        sweeper_(queue, plan),
        is_given_(plan.measure.form == Form::given),
        limits_(upload_reals<Real>(queue, std::vector(plan.points.rows, plan.widened(limit)))),
        order_(sweeper_.ordered(plan.queries, listed({0, plan.points.rows})).read()) {}

  /// Rows drop out as they reach the weight, which in a dense cluster takes few of the points.
  [[nodiscard]] std::vector<std::uint8_t> cores(const WholeWeights& weights) const {
    const Index rows = plan_.points.rows;
    std::vector<std::int64_t> totals = is_given_ ? std::vector<std::int64_t>(rows) : weights.values;
    const Array<std::int64_t> device_totals(queue_, totals);
    const Array<std::int64_t> device_weights(queue_, weights.values);
    std::vector<std::int32_t> open = order_;
    for (Index seen = 0; seen < rows && !open.empty();) {
      const Range part{seen, std::min(std::max<Index>(7 * seen, 2048), rows - seen)};
      sweeper_.run(sweeper_.query_tiles(open), sweeper_.sample(part), limits_.data(),
                   Tally{device_weights.data(), device_totals.data(), weights.enough, !is_given_});
      totals = device_totals.read();
      std::erase_if(open, [&](Index row) { return totals[row] >= weights.enough; });
      seen = part.end();
    }
    std::vector<std::uint8_t> is_core(rows);
    for (Index row = 0; row < rows; ++row)
      is_core[row] = static_cast<std::uint8_t>(totals[row] >= weights.least);
    return is_core;
  }

  [[nodiscard]] std::vector<std::int32_t> sources(std::span<const std::uint8_t> is_core) const {
    std::vector<std::int32_t> starts(is_core.size(), unreached);
    std::vector<std::int32_t> core_rows;
    std::vector<std::int32_t> receiving;
    for (const std::int32_t row : order_) {
      if (is_core[row] != 0) core_rows.push_back(starts[row] = row);
      if (is_core[row] == 0 || is_given_) receiving.push_back(row);
    }
    const Array<std::int32_t> sources(queue_, starts);
    const Tiles cores = sweeper_.query_tiles(core_rows);
    const Tiles others = sweeper_.tiles(plan_.points, {queue_, receiving});
    const Join join{sources.data()};
    if (!is_given_) join_cores(cores, join);
    // Precomputed distances need not be symmetric, and so spread until nothing changes.
    for (bool goes_on = true; goes_on;) {
      for_each(queue_, sources.size(), join);
      const Flag changed(queue_);
      sweeper_.run(cores, others, limits_.data(), Spread{sources.data(), changed.data()});
      goes_on = changed.is_set() && is_given_;
    }
    std::vector<std::int32_t> found = sources.read();
    std::ranges::replace(found, unreached, -1);
    return found;
  }

 private:
  /// Near tiles come first, so that most of the others are found in one cluster already.
  void join_cores(const Tiles& cores, const Join& join) const {
    const Array<std::int32_t> labels(queue_, cores.size());
    for (Range band{0, 1}; band.first < cores.count(); band = {band.end(), 3 * band.end()}) {
      band.count = std::min(band.count, cores.count() - band.first);
      for_each(queue_, cores.size(), WriteLabels{join, cores.panel.view().rows, labels.data()});
      sweeper_.run(cores, cores, {band, labels.data()}, limits_.data(), join);
    }
  }

  Queue& queue_;
  const SweepPlan& plan_;
  Sweeper<Real> sweeper_;
  bool is_given_;
  Array<Real> limits_;
  std::vector<std::int32_t> order_;
};

}  // namespace

Reach find_reach(Queue& queue, const SweepPlan& plan, double limit, double least_weight,
                 Doubles weights) {
  return with_real(queue, [&]<class Real>() {
    const Density<Real> density(queue, plan, limit);
    Reach reach{density.cores({plan.points.rows, weights, least_weight}), {}};
    reach.sources = density.sources(reach.is_core);
    return reach;
  });
}

}  // namespace hasten::gpu
