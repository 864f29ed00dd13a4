// Drawing and taking rows, in host memory.
#pragma once

#include <cstddef>
#include <vector>

#include "hasten/context.hpp"
#include "hasten/random.hpp"
#include "hasten/view.hpp"

namespace hasten {

/// NumPy's `RandomState.shuffle`, draw for draw.
void permute(const Context& context, RandomState& random, std::span<Index> items);

/// Rows of any type.
struct RawRows {
  const std::byte* data = nullptr;
  Index rows = 0;
  Index items = 0;  ///< In a row.
  // These are in bytes.
  Index item_size = 1;
  Index stride = 0;
  Index item_stride = 1;
};

struct TakenRows {
  std::span<const Index> rows;
  std::byte* out = nullptr;
};

/// Copies each part's rows, end to end. No row is listed twice. One that is out of range is
/// `InvalidInput`.
void take_rows(const Context& context, const RawRows& source, std::span<const TakenRows> parts);

}  // namespace hasten
