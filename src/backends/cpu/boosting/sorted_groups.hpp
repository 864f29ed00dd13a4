// Sorted values, with their running weights.
#pragma once

#include "backends/cpu/backend.hpp"
#include "backends/cpu/boosting/pages.hpp"
#include "core/radix_sort.hpp"
#include "kernels/boosting.hpp"
#include "kernels/keys.hpp"

namespace hasten::cpu {

/// An item of a group: a float's ordered bits alone, or with a weight.
template <class Bits, bool Weighted>
struct SortedItem {
  Bits key;
  static constexpr std::int64_t weight = 1;
};

template <class Bits>
struct SortedItem<Bits, true> {
  Bits key;
  std::int64_t weight;  ///< After sorting, of all items up to this one.
};

template <class T, bool Weighted>
class SortedValues final : public SortedGroups {
 public:
  using Item = SortedItem<KeyOf<T>, Weighted>;

  /// Each group gets room for as many items as its capacity says.
  explicit SortedValues(std::span<const Index> capacities, const SpillOptions& spill = {})
      : missing_(capacities.size()) {
    Index total = 0;
    for (const Index capacity : capacities)
      groups_.push_back({std::exchange(total, total + capacity), 0});
    const Spill place(spill, total * sizeof(Item));
    items_ = {total, place};
    window_ = ceil_div(total, place.parts());
  }

  /// How many items to have in memory at a time.
  [[nodiscard]] Index window() const { return window_; }
  void evict() const { items_.evict(); }

  /// Writes an item at `place`, and returns the next place. One that weighs nothing is passed over.
  static Item* put(Item* place, T value, std::int64_t weight) {
    place->key = key_of(value);
    if constexpr (Weighted) place->weight = weight;
    return place + (weight > 0 ? 1 : 0);
  }
  Item* begin(Index group) { return items_.data() + groups_[group].first; }

  /// Sorts a group that has been filled up to `end`. Threads may do so for different groups.
  void finish(Index group, Item* end, std::int64_t missing_rows, Buffer<Item>& scratch) {
    const std::span items(begin(group), end);
    groups_[group].count = std::ssize(items);
    missing_[group] = missing_rows;
    radix_sort(items, scratch.reserve(std::ssize(items)),
               [](const Item& item) { return item.key; });
    if constexpr (Weighted) {
      for (std::size_t i = 1; i < items.size(); ++i) items[i].weight += items[i - 1].weight;
    }
  }

  std::vector<std::int64_t> total_weights() override {
    std::vector<std::int64_t> totals;
    totals.reserve(groups_.size());
    for (const Range& group : groups_) totals.push_back(weight_before(group, group.count));
    return totals;
  }

  std::vector<std::int64_t> missing_rows() override { return missing_; }

  std::vector<std::vector<double>> distinct(std::span<const Index> most) override {
    std::vector<std::vector<double>> values(groups_.size());
    for (Index group = 0; group < std::ssize(groups_); ++group) {
      const auto items = items_of(group);
      for (auto at = items.begin(); at != items.end() && std::ssize(values[group]) < most[group];) {
        values[group].push_back(value_of_key(at->key));
        const auto key = at->key;
        ++at;
        if (at != items.end() && at->key == key)
          at = std::ranges::upper_bound(at, items.end(), key, {}, &Item::key);
      }
    }
    return values;
  }

  void weigh(std::span<RankedValue> queries) override {
    for (RankedValue& query : queries) {
      const auto items = items_of(query.group);
      const auto equal = std::ranges::equal_range(
          items, query.value, {}, [](const Item& item) { return double{value_of_key(item.key)}; });
      query.below = weight_before(groups_[query.group], equal.begin() - items.begin());
      query.through = weight_before(groups_[query.group], equal.end() - items.begin());
    }
  }

  void select(std::span<RankedValue> queries) override {
    for (RankedValue& query : queries) {
      const auto items = items_of(query.group);
      Index place = query.through - 1;
      if constexpr (Weighted)
        place = std::ranges::lower_bound(items, query.through, {}, &Item::weight) - items.begin();
      query.value = value_of_key(items[place].key);
    }
    weigh(queries);
  }

 private:
  std::span<const Item> items_of(Index group) {
    const Range range = groups_[group];
    if (std::abs(range.end() - evicted_at_) > window_) {
      items_.evict();
      evicted_at_ = range.end();
    }
    return {items_.data() + range.first, static_cast<std::size_t>(range.count)};
  }
  [[nodiscard]] std::int64_t weight_before(const Range& group, Index place) const {
    return Weighted && place > 0 ? items_[group.first + place - 1].weight : place;
  }

  Pages<Item> items_;
  Index window_ = 0;
  Index evicted_at_ = 0;
  std::vector<Range> groups_;
  std::vector<std::int64_t> missing_;
};

std::unique_ptr<SortedGroups> sort_columns(const Context& context, LabelledBlocks blocks,
                                           Range columns, Rules rules, double weight_scale,
                                           const SpillOptions& spill);

}  // namespace hasten::cpu
