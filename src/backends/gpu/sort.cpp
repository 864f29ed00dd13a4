// Long segments take a radix sort, from the lowest digit. The counts are laid out by segment, digit
// and chunk, so one running sum over them all gives every place.
#include "backends/gpu/sort.hpp"

#include <numeric>

#include "backends/gpu/group.hpp"

namespace hasten::gpu {
namespace {

constexpr int digit_bits = 4;
constexpr int digits = 1 << digit_bits;
constexpr int items_per_thread = 16;
constexpr int chunk_items = items_per_thread * group_size;
constexpr int short_items = 1024;

/// Until the groups' totals are summed, it only writes them.
struct SumBeforeEach {
  static constexpr int run = 4;
  using Local = Exchange<std::uint64_t>;

  std::int64_t* values;
  Index count;
  std::int64_t* totals;
  bool totals_are_summed;

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    const Index first = (item.group() * group_size + item.local()) * run;
    std::uint64_t own[run];
    std::uint64_t sum = 0;
    HASTEN_UNROLL for (int k = 0; k < run; ++k) sum += own[k] =
        first + k < count ? values[first + k] : 0;
    const auto sums = local.scan(item, sum);
    if (!totals_are_summed) {
      if (item.local() == 0) totals[item.group()] = sums.total;
      return;
    }
    sum = sums.before + (item.group() > 0 ? totals[item.group()] : 0);
    HASTEN_UNROLL for (int k = 0; k < run; ++k) {
      if (first + k < count) values[first + k] = sum;
      sum += own[k];
    }
  }
};

template <class Key>
struct Pass {
  const Segments::Chunk* chunks;
  std::int64_t* counters;
  int shift;
  const Key* keys;
  const std::uint32_t* tags;
  Key* sorted_keys;
  std::uint32_t* sorted_tags;

  HASTEN_DEVICE int digit_of(Key key) const {
    return static_cast<int>(key >> shift & (digits - 1));
  }
};

template <class Key>
struct CountDigits : Pass<Key> {
  struct Local {
    int counts[digits];
  };

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    const Segments::Chunk chunk = this->chunks[item.group()];
    if (item.local() < digits) local.counts[item.local()] = 0;
    Key own[items_per_thread];
    HASTEN_UNROLL for (int k = 0; k < items_per_thread; ++k) own[k] =
        this->keys[chunk.first + at_most(k * group_size + item.local(), chunk.count - 1)];
    item.barrier();
    HASTEN_UNROLL for (int k = 0; k < items_per_thread; ++k) {
      if (k * group_size + item.local() < chunk.count)
        atomic_add(&local.counts[this->digit_of(own[k])], 1);
    }
    item.barrier();
    if (item.local() < digits)
      this->counters[chunk.first_counter + Index{item.local()} * chunk.stride] =
          local.counts[item.local()];
  }
};

/// Each thread ranks a run of items with counters of its own, which keeps equal digits in order.
template <class Key>
struct MoveByDigit : Pass<Key> {
  /// A thread's run of an array, which it moves 16 bytes at a time.
  template <class T, int N>
  struct alignas(16) Run {
    T at[N];
  };
  using Counters = Run<std::uint16_t, digits>;
  using Digits = Run<std::uint8_t, items_per_thread>;
  struct Local {
    alignas(16) std::uint16_t counters[digits * group_size];
    alignas(16) std::uint8_t digit[chunk_items];
    std::uint16_t order[chunk_items];
    Index targets[digits];
    Exchange<int> exchange;
  };

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    const Segments::Chunk chunk = this->chunks[item.group()];
    const Key* keys = this->keys + chunk.first;
    const int own = item.local();
    // What pads the chunk has the highest digit, and so stays last.
    HASTEN_UNROLL for (int k = 0; k < items_per_thread; ++k) {
      const int i = k * group_size + own;
      local.digit[i] = i < chunk.count ? this->digit_of(keys[i]) : digits - 1;
    }
    HASTEN_UNROLL for (int digit = 0; digit < digits; ++digit)
        local.counters[digit * group_size + own] = 0;
    item.barrier();
    const Digits run = reinterpret_cast<const Digits*>(local.digit)[own];
    int ranks[items_per_thread];
    HASTEN_UNROLL for (int k = 0; k < items_per_thread; ++k) ranks[k] =
        local.counters[run.at[k] * group_size + own]++;
    item.barrier();

    Counters counts = reinterpret_cast<const Counters*>(local.counters)[own];
    int sum = 0;
    HASTEN_UNROLL for (const int count : counts.at) sum += count;
    int place = local.exchange.scan(item, sum).before;
    HASTEN_UNROLL for (std::uint16_t& count : counts.at) {
      place += count;
      count = place - count;
    }
    reinterpret_cast<Counters*>(local.counters)[own] = counts;
    item.barrier();

    HASTEN_UNROLL for (int k = 0; k < items_per_thread; ++k)
        local.order[local.counters[run.at[k] * group_size + own] + ranks[k]] =
        own * items_per_thread + k;
    if (own < digits)
      local.targets[own] = this->counters[chunk.first_counter + Index{own} * chunk.stride] +
                           chunk.skipped - local.counters[own * group_size];
    item.barrier();
    Key moved[items_per_thread];
    HASTEN_UNROLL for (int k = 0; k < items_per_thread; ++k) moved[k] =
        keys[local.order[at_most(k * group_size + own, chunk.count - 1)]];
    HASTEN_UNROLL for (int k = 0; k < items_per_thread; ++k) {
      const int i = k * group_size + own;
      if (i >= chunk.count) break;
      const Index target = local.targets[this->digit_of(moved[k])] + i;
      this->sorted_keys[target] = moved[k];
      if (this->tags != nullptr)
        this->sorted_tags[target] = this->tags[chunk.first + local.order[i]];
    }
  }
};

/// An item's place in a short segment is the number of those that come before it.
template <class Key>
struct SortByCounting {
  struct Local {
    Key keys[short_items];
    std::uint32_t tags[short_items];
  };

  const Range* runs;
  const Index* starts;
  Key* keys;
  std::uint32_t* tags;

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    const Range run = runs[item.group()];
    const Index first = starts[run.first];
    const auto count = static_cast<int>(starts[run.first + run.count] - first);
    for (int i = item.local(); i < count; i += group_size) {
      local.keys[i] = keys[first + i];
      if (tags != nullptr) local.tags[i] = tags[first + i];
    }
    item.barrier();
    for (int i = item.local(); i < count; i += group_size) {
      const Index next = first_not(run.first + 1, run.first + run.count,
                                   [&](Index segment) { return starts[segment] <= first + i; });
      const Key key = local.keys[i];
      auto place = static_cast<int>(starts[next - 1] - first);
      for (int j = place, end = static_cast<int>(starts[next] - first); j < end; ++j)
        place += local.keys[j] < key || (local.keys[j] == key && j < i) ? 1 : 0;
      keys[first + place] = key;
      if (tags != nullptr) tags[first + place] = local.tags[i];
    }
  }
};

}  // namespace

void sum_before_each(Queue& queue, const Array<std::int64_t>& values) {
  const Index groups = ceil_div(values.size(), SumBeforeEach::run * group_size);
  const Array<std::int64_t> totals(queue, groups > 1 ? groups : 0);
  if (groups > 1) {
    launch(queue.stream(), groups,
           SumBeforeEach{values.data(), values.size(), totals.data(), false});
    sum_before_each(queue, totals);
  }
  launch(queue.stream(), groups, SumBeforeEach{values.data(), values.size(), totals.data(), true});
}

Segments::Segments(Queue& queue, std::vector<Index> starts)
    : queue_(&queue), starts_(std::move(starts)), device_starts_(queue, starts_) {
  std::vector<Chunk> chunks;
  std::vector<Range> runs;
  Index skipped = 0;
  for (Index segment = 0; segment < count(); ++segment) {
    const Chunks parts{starts_[segment + 1] - starts_[segment], chunk_items};
    if (parts.total <= short_items) {
      if (runs.empty() || starts_[segment + 1] - starts_[runs.back().first] > short_items)
        runs.push_back({segment, 0});
      ++runs.back().count;
      skipped += parts.total;
      continue;
    }
    const Index first_counter = std::ssize(chunks) * digits;
    for (Index i = 0; i < parts.count(); ++i)
      chunks.push_back({starts_[segment] + parts[i].first, first_counter + i, skipped,
                        static_cast<std::int32_t>(parts[i].count),
                        static_cast<std::int32_t>(parts.count())});
  }
  chunks_ = {queue, chunks};
  short_runs_ = {queue, runs};
}

Segments Segments::of_sizes(Queue& queue, std::span<const Index> sizes) {
  std::vector<Index> starts(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
  return {queue, std::move(starts)};
}

template <class Key>
void Segments::sort(Key* keys, std::uint32_t* tags, int bits) const {
  Queue& queue = *queue_;
  launch(queue.stream(), short_runs_.size(),
         SortByCounting<Key>{short_runs_.data(), device_starts(), keys, tags});
  if (chunks_.size() == 0) return;
  const Array<Key> spare_keys(queue, items());
  const Array<std::uint32_t> spare_tags(queue, tags != nullptr ? items() : 0);
  const Array<std::int64_t> counters(queue, chunks_.size() * digits);
  Key* other_keys = spare_keys.data();
  std::uint32_t* other_tags = spare_tags.data();
  // An even number of passes ends where it began.
  for (int shift = 0; shift < round_up(bits, 2 * digit_bits); shift += digit_bits) {
    const Pass<Key> pass{chunks_.data(), counters.data(), shift,     keys,
                         tags,           other_keys,      other_tags};
    launch(queue.stream(), chunks_.size(), CountDigits<Key>{pass});
    sum_before_each(queue, counters);
    launch(queue.stream(), chunks_.size(), MoveByDigit<Key>{pass});
    std::swap(keys, other_keys);
    std::swap(tags, other_tags);
  }
}

template void Segments::sort(std::uint32_t*, std::uint32_t*, int) const;
template void Segments::sort(std::uint64_t*, std::uint32_t*, int) const;

}  // namespace hasten::gpu
