// Lists of rows, made and thinned on the device.
#pragma once

#include "backends/gpu/group.hpp"
#include "backends/gpu/sort.hpp"

namespace hasten::gpu {

using RowList = Array<std::int32_t>;

/// Row `place * step % total`, for each of the places.
inline RowList stepped_rows(Queue& queue, Range places, Index step, Index total) {
  const RowList list(queue, places.count);
  std::int32_t* rows = list.data();
  for_each(queue, places.count, [=] HASTEN_KERNEL(Index at) {
    rows[at] = static_cast<std::int32_t>((places.first + at) * step % total);
  });
  return list;
}

inline RowList rows_in(Queue& queue, Range rows) {
  return stepped_rows(queue, rows, 1, rows.end());
}

/// Those for which keeps(row) holds, in their order.
template <class Keeps>
RowList rows_where(Queue& queue, const RowList& list, const Keeps& keeps) {
  const Index count = list.size();
  const Array<std::int64_t> sums(queue, count + 1);
  const std::int32_t* rows = list.data();
  std::int64_t* before = sums.data();
  for_each(queue, count + 1,
           [=] HASTEN_KERNEL(Index at) { before[at] = at < count && keeps(rows[at]) ? 1 : 0; });
  sum_before_each(queue, sums);
  const RowList kept(queue, sums.read(count, 1)[0]);
  std::int32_t* out = kept.data();
  for_each(queue, count, [=] HASTEN_KERNEL(Index at) {
    if (before[at + 1] > before[at]) out[before[at]] = rows[at];
  });
  return kept;
}

}  // namespace hasten::gpu
