// What the threads of a subgroup or of a group work out together. Every one of them makes the call.
#pragma once

#include "backends/gpu/queue.hpp"
#include "kernels/elementary.hpp"
#include "shim.hpp"

namespace hasten::gpu {

template <class Function>
struct ForEach {
  Index count;
  Function function;

  HASTEN_DEVICE void operator()(Item item) const {
    const Index i = item.group() * group_size + item.local();
    if (i < count) function(i);
  }
};

/// Runs function(i), a `HASTEN_KERNEL` lambda, for each i below `count`.
template <class Function>
void for_each(Queue& queue, Index count, const Function& function) {
  launch(queue.stream(), ceil_div(count, group_size), ForEach<Function>{count, function});
}

template <class T>
Array<T> filled(Queue& queue, Index size, T value) {
  const Array<T> array(queue, size);
  T* values = array.data();
  for_each(queue, size, [=] HASTEN_KERNEL(Index at) { values[at] = value; });
  return array;
}

/// The first place from `low` up to `high` that is not is_before(place), as for a sorted list.
template <class Place, class IsBefore>
HASTEN_DEVICE Place first_not(Place low, std::type_identity_t<Place> high,
                              const IsBefore& is_before) {
  while (low < high) {
    const Place middle = low + (high - low) / 2;
    if (is_before(middle))
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

template <class T, int N>
struct Several {
  T at[N];

  HASTEN_DEVICE Several operator+(Several other) const {
    HASTEN_UNROLL for (int k = 0; k < N; ++k) other.at[k] += at[k];
    return other;
  }
};

template <class T>
HASTEN_DEVICE T shuffled(const Item& item, const T& value, int mask) {
  auto words = bits_as<Several<int, sizeof(T) / 4>>(value);
  HASTEN_UNROLL for (int& word : words.at) word = item.shuffle_xor(word, mask);
  return bits_as<T>(words);
}

template <class T>
struct Scanned {
  T before;  ///< The sum over the earlier threads.
  T total;
};

/// Within each run of `width` lanes, a power of two.
template <class T>
HASTEN_DEVICE Scanned<T> scan_lanes(const Item& item, const T& value, int width) {
  Scanned<T> sums{T{}, value};
  for (int mask = 1; mask < width; mask *= 2) {
    const T other = shuffled(item, sums.total, mask);
    if ((item.lane() & mask) != 0) sums.before = sums.before + other;
    sums.total = sums.total + other;
  }
  return sums;
}

/// Local memory for a value from each subgroup of a group of `group_size`.
template <class T>
class Exchange {
 public:
  HASTEN_DEVICE Scanned<T> scan(const Item& item, const T& value) {
    const Scanned<T> own = scan_lanes(item, value, item.subgroup_size());
    publish(item, own.total);
    Scanned<T> sums{own.before, T{}};
    for (int other = 0; other < group_size / item.subgroup_size(); ++other) {
      if (other == item.subgroup()) sums.before = sums.before + sums.total;
      sums.total = sums.total + at(other);
    }
    return sums;
  }

  HASTEN_DEVICE T sum(const Item& item, const T& value) {
    return reduce(item, value, [](const T& a, const T& b) { return a + b; });
  }

  /// `merge` must not depend on the order of its arguments.
  template <class Merge>
  HASTEN_DEVICE T reduce(const Item& item, T value, const Merge& merge) {
    for (int mask = 1; mask < item.subgroup_size(); mask *= 2)
      value = merge(value, shuffled(item, value, mask));
    publish(item, value);
    value = at(0);
    for (int other = 1; other < group_size / item.subgroup_size(); ++other)
      value = merge(value, at(other));
    return value;
  }

 private:
  static constexpr int narrowest_subgroup = 4;
  using Words = Several<int, sizeof(T) / 4>;

  HASTEN_DEVICE void publish(const Item& item, const T& value) {
    item.barrier();
    if (item.lane() == 0) values_[item.subgroup()] = bits_as<Words>(value);
    item.barrier();
  }
  HASTEN_DEVICE T at(int subgroup) const { return bits_as<T>(values_[subgroup]); }

  alignas(8) Words values_[group_size / narrowest_subgroup];
};

}  // namespace hasten::gpu
