#include "backends/cpu/order/routines.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

Sifted sift(const double* values, Index size, double low, double high, double* within) {
  const Reals lows = splat(low);
  const Reals highs = splat(high);
  Sifted found{};
  for (const double* end = values + size; values < end; values += 64) {
    std::uint64_t from_low = 0;
    std::uint64_t up_to_high = 0;
    HASTEN_UNROLL for (int k = 0; k < 64; k += lanes<double>) {
      from_low |= std::uint64_t{bits_at_most(lows, load(values + k))} << k;
      up_to_high |= std::uint64_t{bits_at_most(load(values + k), highs)} << k;
    }
    found.present += __builtin_popcountll(from_low | up_to_high);
    found.below += __builtin_popcountll(up_to_high & ~from_low);
    for (std::uint64_t bits = from_low & up_to_high; bits != 0; bits &= bits - 1)
      within[found.within++] = values[__builtin_ctzll(bits)];
  }
  return found;
}

}  // namespace

constinit const OrderRoutines order_routines{sift};

}  // namespace hasten::cpu::HASTEN_ISA
