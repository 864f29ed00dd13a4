#include "core/order_free_sum.hpp"

#include <algorithm>
#include <cmath>

#include "core/constants.hpp"

namespace hasten {
namespace {

constexpr Index batch = 1024;

using Pair = double __attribute__((vector_size(16)));

double unit_of(int slice) {
  return std::ldexp(1.0, OrderFreeSum::lowest_exponent + slice * OrderFreeSum::slice_bits);
}

/// Calls visit(pair, lane) on the terms, two at a time, padded with zero. Lanes hide the latency.
template <class Visit>
void in_pairs(Doubles terms, const Visit& visit) {
  std::size_t i = 0;
  for (; i + 4 <= terms.size(); i += 4) {
    visit(Pair{terms[i], terms[i + 1]}, 0);
    visit(Pair{terms[i + 2], terms[i + 3]}, 1);
  }
  for (; i < terms.size(); ++i) visit(Pair{terms[i], 0}, 0);
}

}  // namespace

void OrderFreeSum::add(Doubles terms) {
  for (Index first = 0; first < std::ssize(terms); first += batch)
    add_batch(terms.subspan(first, std::min(batch, std::ssize(terms) - first)));
}

void OrderFreeSum::add_batch(Doubles terms) {
  const double too_large = std::ldexp(1.0, too_large_exponent);
  Pair most[2] = {};
  Pair zero_if_finite[2] = {};
  in_pairs(terms, [&](Pair pair, int lane) {
    const Pair size = pair > -pair ? pair : -pair;
    most[lane] = most[lane] > size ? most[lane] : size;
    zero_if_finite[lane] += pair - pair;  // NOLINT(misc-redundant-expression)
  });
  const double largest = std::max({most[0][0], most[0][1], most[1][0], most[1][1]});
  const Pair probe = zero_if_finite[0] + zero_if_finite[1];
  if (probe[0] + probe[1] != 0 || largest >= too_large) {
    for (const double term : terms) {
      words_[plus_infinity] += !(term < too_large);
      words_[minus_infinity] += !(term > -too_large);
    }
    return;
  }
  if (largest == 0) return;

  const int top = top_slice(std::ilogb(largest));
  ++words_[slices + top];
  double rounders[kept_slices];
  for (int k = 0; k < kept_slices; ++k) rounders[k] = 0x1.8p52 * unit_of(top - k);
  Pair sums[2][kept_slices] = {};
  in_pairs(terms, [&](Pair rest, int lane) {
    for (int k = 0; k < kept_slices; ++k) {
      const Pair slice = (rest + rounders[k]) - rounders[k];
      sums[lane][k] += slice;
      rest -= slice;
    }
  });
  for (int k = 0; k < kept_slices; ++k) {
    const Pair sum = sums[0][k] + sums[1][k];
    words_[top - k] += static_cast<std::int64_t>((sum[0] + sum[1]) / unit_of(top - k));
  }
}

void OrderFreeSum::add(const OrderFreeSum& other) {
  for (std::size_t i = 0; i < words_.size(); ++i) words_[i] += other.words_[i];
}

double OrderFreeSum::value() const {
  if (words_[plus_infinity] != 0 || words_[minus_infinity] != 0)
    return (words_[plus_infinity] != 0 ? infinity : 0) -
           (words_[minus_infinity] != 0 ? infinity : 0);
  int top = slices - 1;
  while (top >= kept_slices && words_[slices + top] == 0) --top;
  double total = 0;
  for (int k = 0; k < kept_slices; ++k)
    total += static_cast<double>(words_[top - k]) * unit_of(top - k);
  return total;
}

}  // namespace hasten
