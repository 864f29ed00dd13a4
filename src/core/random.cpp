// MT19937 (Matsumoto and Nishimura, 1998), with the conversions that NumPy froze for `RandomState`.
#include "hasten/random.hpp"

#include <bit>
#include <cmath>

namespace hasten {

RandomState::RandomState(std::uint32_t seed) {
  key[0] = seed;
  for (std::uint32_t i = 1; i < words; ++i)
    key[i] = 1812433253U * (key[i - 1] ^ (key[i - 1] >> 30)) + i;
}

std::uint32_t RandomState::next_word() {
  if (position >= words) {
    constexpr int middle = 397;
    const auto twist = [&](int i, int next, int far) {
      const std::uint32_t joined = (key[i] & 0x80000000U) | (key[next] & 0x7fffffffU);
      key[i] = key[far] ^ (joined >> 1) ^ (-(joined & 1U) & 0x9908b0dfU);
    };
    for (int i = 0; i < words - middle; ++i) twist(i, i + 1, i + middle);
    for (int i = words - middle; i < words - 1; ++i) twist(i, i + 1, i + middle - words);
    twist(words - 1, 0, middle - 1);
    position = 0;
  }
  std::uint32_t word = key[position++];
  word ^= word >> 11;
  word ^= (word << 7) & 0x9d2c5680U;
  word ^= (word << 15) & 0xefc60000U;
  return word ^ (word >> 18);
}

double RandomState::uniform() {
  const double high = next_word() >> 5;
  const double low = next_word() >> 6;
  return (high * 0x1p26 + low) * 0x1p-53;
}

double RandomState::normal() {
  if (has_spare_normal) {
    const double value = spare_normal;
    has_spare_normal = false;
    spare_normal = 0;
    return value;
  }
  for (;;) {  // Marsaglia's polar method.
    const double first = 2 * uniform() - 1;
    const double second = 2 * uniform() - 1;
    const double square = first * first + second * second;
    if (square >= 1 || square == 0) continue;
    const double factor = std::sqrt(-2 * std::log(square) / square);
    spare_normal = factor * first;
    has_spare_normal = true;
    return factor * second;
  }
}

std::uint64_t RandomState::below(std::uint64_t bound) {
  const std::uint64_t largest = bound - 1;
  if (largest == 0) return 0;
  const std::uint64_t mask = ~std::uint64_t{0} >> std::countl_zero(largest);
  for (;;) {
    std::uint64_t value = next_word();
    if (largest > 0xffffffffU) value = value << 32 | next_word();
    if ((value & mask) <= largest) return value & mask;
  }
}

}  // namespace hasten
