// Typed forms of the communicator's operations, for drivers.
#pragma once

#include <span>
#include <vector>

#include "core/order_free_sum.hpp"
#include "core/parallel.hpp"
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

[[nodiscard]] inline bool on_any_rank(const Context& context, bool condition) {
  return context.communicator->allreduce(condition, Reduction::maximum);
}

[[nodiscard]] inline bool is_alone(const Context& context) {
  return context.communicator->size() == 1;
}

[[nodiscard]] inline double sum_over_ranks(const Context& context, OrderFreeSum sum) {
  sum_over_ranks(context, sum.words());
  return sum.value();
}

[[nodiscard]] inline double sum_over_ranks(const Context& context, double value) {
  return context.communicator->allreduce(value, Reduction::sum);
}

/// Every rank's values, in rank order.
template <class T>
std::vector<T> gather_from_ranks(const Context& context, std::vector<T> values) {
  return context.communicator->allgather(std::move(values));
}

/// The numbers of the first rows of this rank's runs of rows, among those of all ranks. Runs whose
/// `first` is negative come in rank order. Throws `InvalidInput` unless all fit together.
std::vector<Index> place_runs(const Context& context, std::vector<Range> runs);

}  // namespace hasten
