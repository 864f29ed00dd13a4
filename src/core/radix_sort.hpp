#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "hasten/view.hpp"

namespace hasten {

/// A stable sort by the unsigned integer key_of(item). `scratch` has room for as many items.
/// Three digits, from the highest bit that varies, settle nearly all; the runs left are sorted
/// again.
template <class Item, class KeyOf>
void radix_sort(std::span<Item> items, Item* scratch, const KeyOf& key_of) {
  const Index size = std::ssize(items);
  if (size <= 32) {
    for (Index i = 1; i < size; ++i) {
      const Item item = items[i];
      Index j = i;
      for (; j > 0 && key_of(item) < key_of(items[j - 1]); --j) items[j] = items[j - 1];
      items[j] = item;
    }
    return;
  }
  const auto first_key = key_of(items[0]);
  std::remove_const_t<decltype(first_key)> varying = 0;
  for (const Item& item : items) varying |= key_of(item) ^ first_key;
  if (varying == 0) return;

  constexpr int widest = 11;
  const int width = size < 2048 ? 8 : widest;
  const int high = std::bit_width(varying);
  const int low = std::countr_zero(varying);
  const int start = std::max(low, high - 3 * width);
  const unsigned mask = (1U << width) - 1;
  Item* from = items.data();
  Item* to = scratch;
  for (int shift = start; shift < high; shift += width, std::swap(from, to)) {
    Index places[1 << widest];
    std::fill_n(places, mask + 1, 0);
    for (Index i = 0; i < size; ++i) ++places[(key_of(from[i]) >> shift) & mask];
    for (Index digit = 0, sum = 0; digit <= mask; ++digit) sum += std::exchange(places[digit], sum);
    for (Index i = 0; i < size; ++i) to[places[(key_of(from[i]) >> shift) & mask]++] = from[i];
  }
  if (from != items.data()) std::copy_n(from, size, items.data());
  for (Index first = 0, end = 1; start > low && first < size; first = end++) {
    while (end < size && key_of(items[end]) >> start == key_of(items[first]) >> start) ++end;
    if (end - first > 1) radix_sort(items.subspan(first, end - first), scratch, key_of);
  }
}

}  // namespace hasten
