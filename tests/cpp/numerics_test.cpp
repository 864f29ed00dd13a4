#include "core/order_free_sum.hpp"
#include "core/radix_sort.hpp"
#include "kernels/elementary.hpp"
#include "kernels/keys.hpp"
#include "samples.hpp"

namespace hasten::testing {
namespace {

std::vector<double> spread_values(Index size, double spread) {
  RandomState random(size);
  std::vector<double> values(size);
  for (double& value : values) value = random.normal() * std::exp(spread * random.normal());
  return values;
}

TEST(an_order_free_sum_is_accurate_in_any_order) {
  std::vector<double> values = spread_values(5000, 8);
  OrderFreeSum whole;
  whole.add(values);
  std::ranges::sort(values, {}, [](double value) { return std::abs(value); });
  OrderFreeSum pieces;
  long double plain = 0;
  for (std::size_t first = 0; first < values.size(); first += 50) {
    OrderFreeSum piece;
    piece.add(Doubles(values).subspan(first, 50));
    pieces.add(piece);
  }
  for (const double value : values) plain += value;
  CHECK(whole.value() == pieces.value());
  CHECK_NEAR(whole.value(), static_cast<double>(plain), 1e-15 * std::abs(values.back()));
  whole.add(std::array{1.0, HUGE_VAL});
  CHECK(whole.value() == HUGE_VAL);
}

template <class T>
void check_keys() {
  using Limits = std::numeric_limits<T>;
  const T rising[] = {
      -Limits::infinity(),  Limits::lowest(), -Limits::denorm_min(), 0,
      Limits::denorm_min(), Limits::max(),    Limits::infinity(),    Limits::quiet_NaN()};
  CHECK(std::ranges::adjacent_find(rising, std::greater_equal(),
                                   [](T value) { return key_of(value); }) == std::end(rising));
  CHECK(key_of(-T{0}) == key_of(T{0}));
  CHECK(key_of(-Limits::quiet_NaN()) == missing_key<KeyOf<T>>);
}

TEST(keys_order_the_special_values) {
  check_keys<float>();
  check_keys<double>();
}

template <class T>
void check_sort(Index size, double spread) {
  const std::vector<double> source = spread_values(size, spread);
  std::vector<std::pair<T, Index>> items;
  items.reserve(size);
  for (Index i = 0; i < size; ++i)
    items.emplace_back(
        i % 3 == 0 ? std::round(source[i]) : 1 + source[i] * 1e-9 + i % 2 * source[i], i);
  auto expected = items;
  auto scratch = items;
  std::ranges::sort(expected);
  radix_sort(std::span(items), scratch.data(), [](const auto& item) { return key_of(item.first); });
  CHECK(items == expected);
  for (const auto& item : items) CHECK(value_of_key(key_of(item.first)) == item.first);
}

TEST(radix_sort_is_a_stable_sort) {
  for (const Index size : {0, 1, 32, 33, 2047, 9000}) {
    for (const double spread : {0, 10}) {
      check_sort<float>(size, spread);
      check_sort<double>(size, spread);
    }
  }
}

TEST(elementary_functions_are_accurate) {
  for (const double x : spread_values(3000, 2)) {
    const double size = std::abs(x);
    if (size < 700) CHECK_NEAR(exponential(x), std::exp(x), 5e-16 * std::exp(x));
    if (const auto narrow = static_cast<float>(x); size < 80)
      CHECK_NEAR(exponential(narrow), std::exp(double{narrow}), 3e-7 * std::exp(x));
    CHECK_NEAR(logarithm(size), std::log(size), 5e-16 * std::abs(std::log(size)));
    CHECK_NEAR(log_one_plus(size), std::log1p(size), 1e-15 * std::log1p(size));
    CHECK_NEAR(log_factorial(size), std::lgamma(size + 1), 1e-10 * (1 + size));
  }
}

}  // namespace
}  // namespace hasten::testing
