#include "backends/cpu/order/select.hpp"

#include <algorithm>
#include <bit>

#include "kernels/elementary.hpp"

namespace hasten::cpu {
namespace {

/// Lomuto's, with no branch to mispredict. Returns where the others begin.
template <class GoesFirst>
Index partition(double* values, Index first, Index end, const GoesFirst& goes_first) {
  for (Index i = first; i < end; ++i) {
    const double value = values[i];
    values[i] = values[first];
    values[first] = value;
    first += Index{goes_first(value)};
  }
  return first;
}

void select(double* values, Index first, Index end, std::span<Index> places, int turns) {
  while (!places.empty()) {
    if (end - first <= 8 || --turns == 0) return std::sort(values + first, values + end);
    const auto drawn = [&](int k) {
      return values[first + static_cast<Index>(keyed_word(end, 3 * turns + k) % (end - first))];
    };
    const double a = drawn(0);
    const double b = drawn(1);
    const double pivot = std::clamp(drawn(2), std::min(a, b), std::max(a, b));
    Index cut = partition(values, first, end, [=](double value) { return value < pivot; });
    const bool is_least = cut == first;
    if (is_least) cut = partition(values, first, end, [=](double value) { return value <= pivot; });
    const std::size_t before = std::ranges::lower_bound(places, cut) - places.begin();
    if (!is_least) select(values, first, cut, places.first(before), turns);
    places = places.subspan(before);
    first = cut;
  }
}

}  // namespace

std::span<double> drop_missing(std::span<double> values) {
  std::size_t kept = 0;
  for (const double value : values) {
    values[kept] = value;
    kept += std::size_t{value == value};
  }
  return values.first(kept);
}

void select_places(std::span<double> values, std::span<Index> places) {
  std::ranges::sort(places);
  select(values.data(), 0, std::ssize(values), places,
         4 * static_cast<int>(std::bit_width(values.size())) + 1);
}

}  // namespace hasten::cpu
