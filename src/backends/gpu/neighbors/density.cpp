#include "backends/gpu/neighbors/density.hpp"

namespace hasten::gpu {
namespace {

constexpr std::int32_t unreached = std::numeric_limits<std::int32_t>::max();

/// For a value that other threads change, of which an old state would cost only time.
template <class T>
HASTEN_DEVICE T latest(const T* value) {
  return *static_cast<const volatile T*>(value);
}

struct Tally {
  const std::int64_t* weights;  ///< Null if each is one.
  std::int64_t* totals;
  std::int64_t enough;
  bool skips_self;

  HASTEN_DEVICE bool wants(int query, int point) const {
    return !(skips_self && query == point) && latest(totals + query) < enough;
  }
  template <class Real>
  HASTEN_DEVICE void take(Index, int query, int point, Real) const {
    atomic_add(totals + query, weights != nullptr ? weights[point] : 1);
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
  WholeWeights(Doubles weights, double least_weight) : values(weights.size()) {
    double total = 0;
    for (const double weight : weights) total += std::abs(weight);
    const int bits = total > 0 ? 60 - std::ilogb(total) : 0;
    for (std::size_t row = 0; row < weights.size(); ++row)
      values[row] = std::llround(std::ldexp(weights[row], bits));
    least = std::llround(std::clamp(std::ceil(std::ldexp(least_weight, bits)), -0x1p62, 0x1p62));
    const bool can_fall = std::ranges::any_of(values, [](std::int64_t value) { return value < 0; });
    enough = can_fall ? std::numeric_limits<std::int64_t>::max() : least;
  }

  std::vector<std::int64_t> values;
  std::int64_t least;
  std::int64_t enough;  ///< A total that can only stay above `least`.
};

/// Whether a row's total is below a level, or else whether it is not.
struct Compared {
  const std::int64_t* totals;
  std::int64_t level;
  bool is_below;

  HASTEN_DEVICE bool operator()(Index row) const { return (totals[row] < level) == is_below; }
};

struct StartSources {
  Compared is_core;
  std::uint8_t* flags;
  std::int32_t* sources;

  HASTEN_DEVICE void operator()(Index row) const {
    flags[row] = is_core(row) ? 1 : 0;
    sources[row] = is_core(row) ? static_cast<std::int32_t>(row) : unreached;
  }
};

template <class Real>
class Density {
 public:
  Density(Queue& queue, const SweepPlan& plan, double limit)
      : queue_(queue),
        rows_(plan.points.rows),
        sweeper_(queue, plan),
        is_given_(plan.measure.form == Form::given),
        limits_(filled(queue, rows_, as_real<Real>(plan.widened(limit)))),
        order_(sweeper_.ordered_queries()) {}

  [[nodiscard]] Reach reach(const WholeWeights& weights) const {
    const Array<std::int64_t> totals = tally(weights);
    const Compared is_core{totals.data(), weights.least, false};
    const Compared is_other{totals.data(), weights.least, true};
    const Array<std::uint8_t> flags(queue_, rows_);
    const Array<std::int32_t> sources(queue_, rows_);
    for_each(queue_, rows_, StartSources{is_core, flags.data(), sources.data()});
    const Tiles cores = sweeper_.query_tiles(rows_where(queue_, order_, is_core));
    const Tiles others =
        sweeper_.point_tiles(is_given_ ? order_ : rows_where(queue_, order_, is_other));
    const Join join{sources.data()};
    if (!is_given_) join_cores(cores, join);
    // Precomputed distances need not be symmetric, and so spread until nothing changes.
    for (bool goes_on = true; goes_on;) {
      for_each(queue_, sources.size(), join);
      const Flag changed(queue_);
      sweeper_.run(cores, others, limits_.data(), Spread{sources.data(), changed.data()});
      goes_on = changed.is_set() && is_given_;
    }
    Reach found{flags.read(), sources.read()};
    std::ranges::replace(found.sources, unreached, -1);
    return found;
  }

 private:
  /// Rows drop out as they reach the weight, which in a dense cluster takes few of the points.
  [[nodiscard]] Array<std::int64_t> tally(const WholeWeights& weights) const {
    const Array<std::int64_t> values(queue_, weights.values);
    const Array<std::int64_t> totals = is_given_ || weights.values.empty()
                                           ? filled<std::int64_t>(queue_, rows_, is_given_ ? 0 : 1)
                                           : Array<std::int64_t>(queue_, weights.values);
    RowList open = order_;
    for (Index seen = 0; seen < rows_ && open.size() > 0;) {
      const Range part{seen, std::min(std::max<Index>(7 * seen, 2048), rows_ - seen)};
      sweeper_.run(sweeper_.query_tiles(open), sweeper_.sample(part), limits_.data(),
                   Tally{values.data(), totals.data(), weights.enough, !is_given_});
      open = rows_where(queue_, open, Compared{totals.data(), weights.enough, true});
      seen = part.end();
    }
    return totals;
  }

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
  Index rows_;
  Sweeper<Real> sweeper_;
  bool is_given_;
  Array<Real> limits_;
  RowList order_;
};

}  // namespace

Reach find_reach(Queue& queue, const SweepPlan& plan, double limit, double least_weight,
                 Doubles weights) {
  return with_real(queue, [&]<class Real>() {
    return Density<Real>(queue, plan, limit).reach({weights, least_weight});
  });
}

}  // namespace hasten::gpu
