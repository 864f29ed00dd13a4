// Each class is sorted on its own, so that no label travels with its score.
#include <array>
#include <cmath>

#include "algorithms/order/order.hpp"
#include "core/constants.hpp"
#include "core/parallel.hpp"
#include "core/radix_sort.hpp"
#include "kernels/keys.hpp"

namespace hasten::algorithms {
namespace {

template <class Key>
struct Plain {
  static constexpr double weight = 1;
  Key key;

  Plain() = default;
  Plain(Key own, double /*weight*/) : key(own) {}
};

template <class Key>
struct Weighted {
  Key key;
  double weight;
};

template <class Item>
struct SortedClass {
  Buffer<Item> items;  ///< The highest score first, and then a key above all.
  double weight = 0;
};

template <class Item, class T>
SortedClass<Item> sorted_class(std::span<const bool> is_positive, bool wanted,
                               const DenseView& scores, Doubles weights) {
  using Key = decltype(Item::key);
  const Index count = std::ranges::count(is_positive, wanted);
  SortedClass<Item> sorted{Buffer<Item>(count + 1)};
  const auto* values = static_cast<const T*>(scores.data);
  for (Index row = 0, kept = 0; row < scores.rows; ++row) {
    sorted.items[kept] = {~key_of(values[row * scores.row_stride]), value_or(weights, row, 1)};
    kept += Index{is_positive[row] == wanted};
  }
  sorted.items[count] = {~Key{0}, 0};
  radix_sort(sorted.items.span().first(count), Buffer<Item>(count).data(),
             [](const Item& item) { return item.key; });
  for (Index k = 0; k < count; ++k) sorted.weight += sorted.items[k].weight;
  return sorted;
}

template <class Item>
double area_up_to(const SortedClass<Item>& negatives, const SortedClass<Item>& positives,
                  double limit) {
  if (negatives.weight == 0 || positives.weight == 0) return std::nan("");
  const Item* negative = negatives.items.data();
  const Item* positive = positives.items.data();
  const Item* const end = negative + negatives.items.size() - 1;
  double room = limit < 1 ? limit * negatives.weight : infinity;
  double height = 0;
  double area = 0;
  while (negative < end && room > 0) {
    const auto key = negative->key;
    double width = 0;
    double rise = 0;
    for (; positive->key < key; ++positive) height += positive->weight;
    for (; positive->key == key; ++positive) rise += positive->weight;
    for (; negative->key == key; ++negative) width += negative->weight;
    const double mean_height = height + (width <= room ? rise : rise * (room / width)) / 2;
    area += std::min(width, room) * (mean_height / positives.weight);
    room -= width;
    height += rise;
  }
  return std::min(area / negatives.weight, limit);
}

template <class Item, class T>
double area_of(const Context& context, std::span<const bool> is_positive, const DenseView& scores,
               Doubles weights, double limit) {
  std::array<SortedClass<Item>, 2> classes;
  parallel_for(context, chunks_by_cost(2, 16 * scores.rows), [&](Range own, int) {
    for (Index k = own.first; k < own.end(); ++k)
      classes[k] = sorted_class<Item, T>(is_positive, k == 1, scores, weights);
  });
  return area_up_to(classes[0], classes[1], limit);
}

}  // namespace

double roc_area(const Context& context, std::span<const bool> is_positive, const DenseView& scores,
                Doubles weights, double false_positive_limit) {
  return with_type(scores.dtype, [&]<class T>(T) {
    using Key = KeyOf<T>;
    const auto area = weights.empty() ? area_of<Plain<Key>, T> : area_of<Weighted<Key>, T>;
    return area(context, is_positive, scores, weights, false_positive_limit);
  });
}

}  // namespace hasten::algorithms
