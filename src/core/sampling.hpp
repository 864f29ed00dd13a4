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
  Index row_bytes = 0;
  Index stride = 0;  ///< In bytes.
};

/// Copies the listed rows, end to end. One that is out of range is `InvalidInput`.
void take_rows(const Context& context, const RawRows& source, std::span<const Index> rows,
               std::byte* out);

}  // namespace hasten
