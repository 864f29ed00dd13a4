// A group takes one feature of one node, from its rows to its best split, in local memory.
#include <bit>

#include "backends/gpu/forest/nodes.hpp"
#include "kernels/forest/bins.hpp"

namespace hasten::gpu {
namespace {

struct DeviceLog2 {
  template <class Real>
  HASTEN_SHARED Real operator()(Real value) const {
    return logarithm(value) * 1.4426950408889634;
  }
};

/// Of equal scores, the one with missing values on the right wins, and then the lower bin.
template <class Real>
struct Contender {
  Real score;
  std::int64_t order;
};

constexpr int exchange_bytes = sizeof(Exchange<Contender<double>>);

/// Local atomics are quick on 32 bits only. Whoever overflows the lower half carries into the
/// upper.
HASTEN_DEVICE void add_in_halves(std::int64_t* target, std::int64_t value) {
  auto* halves = reinterpret_cast<std::uint32_t*>(target);
  auto sum = static_cast<std::uint64_t>(value);
  if (const auto low = static_cast<std::uint32_t>(sum); low != 0) sum += atomic_add(halves, low);
  if (sum >> 32 != 0) atomic_add(halves + 1, static_cast<std::uint32_t>(sum >> 32));
}

/// For each channel, running sums over the bins and then over the missing values.
struct RunningBins {
  std::int64_t* cells;
  int bins;

  HASTEN_DEVICE std::int64_t* of(int channel) const { return cells + channel * (bins + 1); }
  HASTEN_DEVICE std::int64_t total(int channel) const { return of(channel)[bins]; }
  HASTEN_DEVICE std::int64_t left(int channel, int bin, bool with_missing) const {
    return of(channel)[bin] + (with_missing ? total(channel) - of(channel)[bins - 1] : 0);
  }
  /// The first bin by which more than so many rows have come.
  HASTEN_DEVICE int bin_after(std::int64_t rows) const {
    return first_not(0, bins, [&](int bin) { return of(count_channel)[bin] <= rows; });
  }
};

/// A node has a slot for each feature that it draws, and one more. If all of those are constant,
/// a second launch goes on drawing, into the last.
template <class Real>
struct SearchFeature {
  SearchJob<Real> job;
  BinSplit<Real>* slots;
  std::int64_t* slot_sides;
  bool goes_on;

  HASTEN_DEVICE void operator()(Item item, std::uint32_t* words) const {
    const Index number = goes_on ? item.group() : item.group() / job.max_features;
    const int turn = goes_on ? job.max_features : static_cast<int>(item.group() % job.max_features);
    const Index slot = number * (job.max_features + 1) + turn;
    const NodeTask<Real> node = job.nodes[number];
    const RunningBins running{reinterpret_cast<std::int64_t*>(words + exchange_bytes / 4),
                              job.X.bins};
    auto& exchange = *reinterpret_cast<Exchange<Contender<Real>>*>(words);
    const FeatureOrder order(node.key, static_cast<std::uint32_t>(job.X.features));

    Index end = goes_on ? job.X.features : turn + 1;
    for (int k = 1; goes_on && k <= turn; ++k) end = slots[slot - k].varies ? 0 : end;
    BinSplit<Real> split{Real(0), -1};
    for (int next = turn; next < end && !split.varies; ++next) {
      const auto feature = static_cast<int>(order[next]);
      sum_bins(item, node, feature, running);
      split = best_split(item, node, feature, running, exchange);
    }
    if (item.local() == 0) slots[slot] = split;
    for (int c = item.local(); split.feature >= 0 && c < job.channels; c += group_size) {
      const std::int64_t left = running.left(c, split.last_left, split.missing_left);
      slot_sides[2 * slot * job.channels + c] = left;
      slot_sides[(2 * slot + 1) * job.channels + c] = running.total(c) - left;
    }
  }

  HASTEN_DEVICE void sum_bins(const Item& item, const NodeTask<Real>& node, int feature,
                              const RunningBins& running) const {
    const int codes = running.bins + 1;
    item.barrier();
    for (int i = item.local(); i < codes * job.channels; i += group_size) running.cells[i] = 0;
    item.barrier();
    // Several rows are on their way at once.
    constexpr int rows_each = 4;
    for (Index first = item.local(); first < node.count; first += rows_each * group_size) {
      const std::int64_t* amounts[rows_each];
      std::int64_t leading[rows_each][2];
      int bins[rows_each];
      HASTEN_UNROLL for (int k = 0; k < rows_each; ++k) {
        const Index row = node.rows[at_most<Index>(first + k * group_size, node.count - 1)];
        bins[k] = job.X(row, feature);
        amounts[k] = job.amounts.values + row * job.amounts.width;
        leading[k][0] = amounts[k][0];
        leading[k][1] = amounts[k][1];
      }
      HASTEN_UNROLL for (int k = 0; k < rows_each; ++k) {
        if (first + k * group_size >= node.count) continue;
        std::int64_t* cell = running.cells + bins[k];
        atomic_add(reinterpret_cast<std::uint32_t*>(cell), 1U);
        add_in_halves(cell + weight_channel * codes, leading[k][0]);
        for (int a = 1; a < job.amounts.width; ++a) {
          const std::int64_t amount = a == 1 ? leading[k][1] : amounts[k][a];
          if (has_classes(job.criterion))
            add_in_halves(cell + amount * codes, leading[k][0]);
          else
            add_in_halves(cell + (weight_channel + a) * codes, amount);
        }
      }
    }
    item.barrier();
    const int lanes = item.subgroup_size();
    const int run = (codes + lanes - 1) / lanes;
    const int first = at_most(item.lane() * run, codes);
    const int end = at_most(first + run, codes);
    for (int c = item.subgroup(); c < job.channels; c += group_size / lanes) {
      std::int64_t* cells = running.of(c);
      std::int64_t sum = 0;
      for (int bin = first; bin < end; ++bin) sum += cells[bin];
      sum = scan_lanes(item, sum, lanes).before;
      for (int bin = first; bin < end; ++bin) cells[bin] = sum += cells[bin];
    }
    item.barrier();
  }

  HASTEN_DEVICE BinSplit<Real> best_split(const Item& item, const NodeTask<Real>& node, int feature,
                                          const RunningBins& running,
                                          Exchange<Contender<Real>>& exchange) const {
    const int bins = running.bins;
    const std::int64_t* counts = running.of(count_channel);
    const int low = running.bin_after(0);
    const bool has_missing = counts[bins - 1] < node.count;
    if (counts[low] == node.count) return {Real(0), -1};

    Contender<Real> best{Scorecard<Real, DeviceLog2>::no_score(), -1};
    const auto consider = [&](int bin, bool missing_left) {
      const Real own = score(node, feature, running, bin, missing_left);
      if (own > best.score) best = {own, missing_left ? bins + bin : bin};
    };
    if (job.middles == nullptr) {
      for (int at = item.local(); at < (has_missing ? 2 * bins : bins); at += group_size) {
        const int bin = at < bins ? at : at - bins;
        if (counts[bin] > (bin > 0 ? counts[bin - 1] : 0)) consider(bin, at >= bins);
      }
    } else if (item.local() == 0) {
      const DrawnBin drawn = draw_bin(node.key, feature, job.middles + Index{feature} * bins, low,
                                      running.bin_after(counts[bins - 1] - 1));
      consider(drawn.last_left, has_missing && drawn.missing_left);
    }
    best = exchange.reduce(item, best, [](const Contender<Real>& a, const Contender<Real>& b) {
      return a.score > b.score || (a.score == b.score && a.order < b.order) ? a : b;
    });
    const auto bin =
        static_cast<int>(best.order < bins ? at_least(best.order, 0) : best.order - bins);
    return {best.score,
            best.order < 0 ? -1 : feature,
            bin,
            job.middles != nullptr ? bin + 1 : running.bin_after(counts[bin]),
            best.order >= bins,
            has_missing,
            true};
  }

  HASTEN_DEVICE_CALL Real score(const NodeTask<Real>& node, int feature, const RunningBins& running,
                                int bin, bool missing_left) const {
    const Scorecard<Real, DeviceLog2> card{job.criterion, job.outputs, job.ends};
    const auto left = [&](int c) {
      return Real(running.left(c, bin, missing_left)) * job.units[c];
    };
    const auto right = [&](int c) {
      return Real(running.total(c) - running.left(c, bin, missing_left)) * job.units[c];
    };
    const Index rows = running.left(count_channel, bin, missing_left);
    const Real weights[] = {left(weight_channel), right(weight_channel)};
    if (!job.limits.allow(rows, weights[0]) || !job.limits.allow(node.count - rows, weights[1]))
      return card.no_score();
    const int direction = job.monotone != nullptr ? job.monotone[feature] : 0;
    if (direction != 0 &&
        !is_monotone(direction, node.allowed, left(first_sum_channel) / weights[0],
                     right(first_sum_channel) / weights[1]))
      return card.no_score();
    return card.side_score(weights[0], [&](int k) { return left(first_sum_channel + k); }) +
           card.side_score(weights[1], [&](int k) { return right(first_sum_channel + k); });
  }
};

template <class Real>
struct ChooseSlot {
  SearchJob<Real> job;
  const BinSplit<Real>* slots;
  const std::int64_t* slot_sides;

  HASTEN_DEVICE void operator()(Index node) const {
    Index best = node * (job.max_features + 1);
    for (Index slot = best + 1, end = slot + job.max_features; slot < end; ++slot) {
      if (slots[slot].feature >= 0 &&
          (slots[best].feature < 0 || slots[slot].score > slots[best].score))
        best = slot;
    }
    job.splits[node] = slots[best];
    for (int c = 0; c < 2 * job.channels; ++c)
      job.sides[2 * node * job.channels + c] =
          slots[best].feature >= 0 ? slot_sides[2 * best * job.channels + c] : 0;
  }
};

template <class Real>
void search_nodes(Queue& queue, const SearchJob<Real>& job) {
  const Index count = job.node_count * (job.max_features + 1);
  // Sizes that repeat let the pool reuse its blocks.
  const auto room = static_cast<Index>(std::bit_ceil<std::uint64_t>(count));
  const Array<BinSplit<Real>> slots(queue, room);
  const Array<std::int64_t> sides(queue, 2 * room * job.channels);
  const int bytes = histogram_bytes(queue, job.X.bins, job.channels);
  for (const bool goes_on : {false, true}) {
    launch(queue.stream(),
           Shape{job.node_count * (goes_on ? 1 : job.max_features), group_size, bytes},
           SearchFeature<Real>{job, slots.data(), sides.data(), goes_on});
  }
  for_each(queue, job.node_count, ChooseSlot<Real>{job, slots.data(), sides.data()});
}

}  // namespace

int histogram_bytes(Queue& queue, int bins, Index channels) {
  const Index bytes = exchange_bytes + 8 * (bins + 1) * channels;
  if (bytes > queue.stream().capabilities().local_bytes)
    throw Unsupported("forest_bins, times the classes or outputs, is too many for this GPU");
  return static_cast<int>(bytes);
}

void find_splits(Queue& queue, const SearchJob<double>& job) {
  with_real(queue, [&]<class Real>() { search_nodes(queue, as_real<Real>(job)); });
}

}  // namespace hasten::gpu
