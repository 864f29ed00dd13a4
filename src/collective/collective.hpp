// Typed forms of the communicator's operations, for drivers.
#pragma once

#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "core/order_free_sum.hpp"
#include "hasten/context.hpp"

namespace hasten {

inline void sum_over_ranks(const Context& context, std::span<double> values) {
  context.communicator->allreduce(values, Reduction::sum);
}

inline void sum_over_ranks(const Context& context, std::span<std::int64_t> values) {
  context.communicator->allreduce(values, Reduction::sum);
}

inline void largest_over_ranks(const Context& context, std::span<std::int64_t> values) {
  context.communicator->allreduce(values, Reduction::maximum);
}

[[nodiscard]] inline double sum_over_ranks(const Context& context, OrderFreeSum sum) {
  sum_over_ranks(context, sum.words());
  return sum.value();
}

[[nodiscard]] inline double sum_over_ranks(const Context& context, double value) {
  context.communicator->allreduce({&value, 1}, Reduction::sum);
  return value;
}

/// Every rank's values, in rank order.
template <class T>
  requires std::is_trivially_copyable_v<T>
std::vector<T> gather_from_ranks(const Context& context, std::vector<T> values) {
  if (context.communicator->size() == 1) return values;
  const auto bytes = context.communicator->allgather(std::as_bytes(std::span(values)));
  values.resize(bytes.size() / sizeof(T));
  if (!bytes.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

/// The same for many values: one rank's stay where they are, and several ranks' go to `storage`.
template <class T>
std::span<const T> gather_from_ranks(const Context& context, std::span<T> values,
                                     std::vector<T>& storage) {
  if (context.communicator->size() == 1) return values;
  return storage = gather_from_ranks(context, std::vector(values.begin(), values.end()));
}

}  // namespace hasten
