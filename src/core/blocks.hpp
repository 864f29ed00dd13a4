// What holds for any list of blocks, a booster's too.
#pragma once

#include <algorithm>

#include "hasten/view.hpp"

namespace hasten {

Index local_rows(const auto& blocks) {
  Index rows = 0;
  for (const auto& block : blocks) rows += block.X.rows();
  return rows;
}

bool is_streamed(const auto& blocks) {
  return std::ranges::any_of(blocks, [](const auto& block) { return bool(block.fetch); });
}

/// The X of a block that is yet to be fetched: the type and format of `form`, and no values.
inline Table hollow_like(const Table& form, Index rows, Index columns) {
  if (!form.is_sparse()) return DenseView{nullptr, form.dtype(), rows, columns, columns};
  return CsrView{.dtype = form.dtype(),
                 .rows = rows,
                 .columns = columns,
                 .is_checked = form.sparse().is_checked};
}

}  // namespace hasten
