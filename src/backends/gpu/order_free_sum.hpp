// `OrderFreeSum` on the device, with the host's bits.
#pragma once

#include "backends/gpu/real.hpp"
#include "core/order_free_sum.hpp"

namespace hasten::gpu {

/// A group cuts a batch of terms into slices, which it adds to the sum's words.
template <class Real, class Term>
struct SumTerms {
  using Sum = OrderFreeSum;
  using Slices = Several<std::int64_t, Sum::kept_slices>;
  static constexpr int per_thread = 8;
  struct Local {
    Exchange<std::int64_t> sizes;
    Exchange<Slices> slices;
    KeyOf<Real> terms[per_thread][group_size];
  };

  Index count;
  Term term;
  std::int64_t* words;

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    constexpr auto too_large = std::int64_t{Sum::too_large_exponent + 1023} << 52;
    std::int64_t largest = 0;
#pragma unroll 1
    for (int k = 0; k < per_thread; ++k) {
      const Index i = (item.group() * per_thread + k) * group_size + item.local();
      const auto bits = i < count ? bits_as<ieee::Bits>(Real(term(i))) : 0;
      const auto size = static_cast<std::int64_t>(ieee::Double::size(bits));
      local.terms[k][item.local()] = size < too_large ? bits : 0;
      if (size < too_large) {
        largest = at_least(largest, size);
        continue;
      }
      const bool is_nan = size > static_cast<std::int64_t>(ieee::Double::infinity);
      if (is_nan || bits < ieee::Double::sign) words[Sum::plus_infinity] = 1;
      if (is_nan || bits >= ieee::Double::sign) words[Sum::minus_infinity] = 1;
    }
    largest = local.sizes.reduce(item, largest, [](auto a, auto b) { return at_least(a, b); });

    const int top = Sum::top_slice(static_cast<int>(largest >> 52) - 1023);
    Slices slices{};
    for (int k = 0; k < per_thread; ++k) {
      auto rest = bits_as<Real>(local.terms[k][item.local()]);
      HASTEN_UNROLL for (int s = 0; s < Sum::kept_slices; ++s) {
        // 1.5 * 2^52 units, whose last digit is one unit.
        const std::int64_t rounder =
            std::int64_t{Sum::lowest_exponent + (top - s) * Sum::slice_bits + 52 + 1023} << 52 |
            std::int64_t{1} << 51;
        const Real rounded = rest + bits_as<Real>(rounder);
        slices.at[s] += bits_as<std::int64_t>(rounded) - rounder;
        rest = rest - (rounded - bits_as<Real>(rounder));
      }
    }
    slices = local.slices.sum(item, slices);
    if (item.local() != 0 || largest == 0) return;
    words[Sum::slices + top] = 1;
    HASTEN_UNROLL for (int s = 0; s < Sum::kept_slices; ++s)
        atomic_add(words + top - s, slices.at[s]);
  }
};

/// The sum of term(i) for each i below `count`.
template <class Real, class Term>
OrderFreeSum sum_terms(Queue& queue, Index count, const Term& term) {
  using Kernel = SumTerms<Real, Term>;
  OrderFreeSum sum;
  const Array<std::int64_t> words(queue, std::ssize(sum.words()));
  launch(queue.stream(), ceil_div(count, Kernel::per_thread * group_size),
         Kernel{count, term, words.fill_bytes(0).data()});
  queue.download(words.data(), sum.words().data(), sum.words().size_bytes());
  return sum;
}

}  // namespace hasten::gpu
