// Against the processor's own arithmetic, bit for bit.
#include "kernels/emulated_double.hpp"

#include <limits>

#include "harness.hpp"
#include "kernels/elementary.hpp"

namespace hasten::testing {
namespace {

template <class T>
bool are_same(T found, T expected) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  return std::isnan(expected) ? std::isnan(found) : bits_as<Bits>(found) == bits_as<Bits>(expected);
}

void check_operations(double a, double b) {
  const auto x = bits_as<EmulatedDouble>(a);
  const auto y = bits_as<EmulatedDouble>(b);
  const auto gives = [](EmulatedDouble found, double expected) {
    return are_same(bits_as<double>(found), expected);
  };
  CHECK(gives(x + y, a + b) && gives(x - y, a - b));
  CHECK(gives(x * y, a * b) && gives(x / y, a / b) && gives(root_of(x), std::sqrt(a)));
  CHECK((x < y) == (a < b) && (x <= y) == (a <= b) && (x == y) == (a == b));
  const auto single = static_cast<float>(a);
  CHECK(are_same(static_cast<float>(x), single) && gives(single, single));
  const auto whole = bits_as<std::int64_t>(a) >> (bits_as<std::uint64_t>(b) % 64);
  CHECK(gives(whole, static_cast<double>(whole)));
  if (std::abs(a) < 0x1p62) CHECK(static_cast<std::int64_t>(x) == static_cast<std::int64_t>(a));
  if (a > 1e-300 && a < 1e300)
    CHECK(gives(exponential(-x), exponential(-a)) && gives(log_one_plus(x), log_one_plus(a)));
}

TEST(emulated_doubles_round_as_the_processor_does) {
  using Limits = std::numeric_limits<double>;
  std::vector<double> edges{0,
                            1,
                            3,
                            1 + 0x1p-52,
                            2 - 0x1p-52,
                            0x1p-53,
                            0x1p-149,
                            0x1p-150,
                            0x1.ffffffp127,
                            Limits::denorm_min(),
                            Limits::min(),
                            Limits::max(),
                            Limits::infinity(),
                            Limits::quiet_NaN()};
  for (const double edge : std::vector(edges)) edges.push_back(-edge);
  for (const double a : edges) {
    for (const double b : edges) check_operations(a, b);
  }
  for (std::uint64_t i = 0; i < 100'000; ++i) {
    // Few digits make ties, and near exponents make cancellation.
    const auto draw = [&](std::uint64_t key) {
      return bits_as<double>(keyed_word(key, i) & ~std::uint64_t{0} << keyed_word(key + 2, i) % 52);
    };
    const auto near = [&](std::uint64_t key) {
      int exponent = 0;
      return std::ldexp(std::frexp(draw(key), &exponent),
                        static_cast<int>(keyed_word(key + 4, i) % 64) - 32);
    };
    check_operations(draw(0), draw(1));
    check_operations(near(0), near(1));
    check_operations(near(0), std::nextafter(near(0), near(1)));
    check_operations(near(0) * 0x1p-1030, near(1));
  }
}

}  // namespace
}  // namespace hasten::testing
