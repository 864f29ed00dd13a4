#pragma once

#include "backends/gpu/sort.hpp"
#include "backends/gpu/trees/pieces.hpp"

namespace hasten::gpu {

/// The key of a value whose row weighs nothing. Like a missing one, it sorts after the others.
template <class Key>
inline constexpr Key weightless_key = missing_key<Key> - 1;

/// Each row's `fixed_weight`, after rounding to `dtype`. Empty if there are no weights.
Array<std::int64_t> fixed_weights(Queue& queue, LabelledBlocks blocks, double scale, DType dtype);

/// Sorts the keys of each segment. If there are weights, `rows` says whose each key is. A group
/// that has fewer than `rows_per_group` keys lacks the other rows' values.
template <class Key>
std::unique_ptr<SortedGroups> sort_groups(Queue& queue, Segments segments, Array<Key> keys,
                                          const Array<std::uint32_t>& rows,
                                          const Array<std::int64_t>& weights, Index rows_per_group);

std::unique_ptr<SortedGroups> sort_columns(Queue& queue, LabelledBlocks blocks, Range columns,
                                           Rules rules, double weight_scale);

}  // namespace hasten::gpu
