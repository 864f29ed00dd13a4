#include "kernels/boosting.hpp"

namespace hasten {

std::vector<Index> column_sizes(const Context& context, LabelledBlocks blocks, Range columns) {
  const bool sparse = blocks[0].X.is_sparse();
  std::vector<Index> sizes(columns.count, sparse ? 0 : local_rows(blocks));
  for (Index b = 0; sparse && b < std::ssize(blocks); ++b) {
    const CsrView X = blocks[b].values().sparse();
    const Chunks parts{X.stored(), std::max(Index{1} << 20, 16 * columns.count)};
    ordered_reduce(
        context, parts,
        [&](Range part, int) {
          std::vector<Index> counts(columns.count);
          for (const std::int32_t column :
               std::span(X.indices + X.offsets[0] + part.first, part.count)) {
            if (column >= columns.first && column < columns.end()) ++counts[column - columns.first];
          }
          return counts;
        },
        [&](const std::vector<Index>& counts) {
          std::ranges::transform(sizes, counts, sizes.begin(), std::plus());
        });
  }
  return sizes;
}

Buffer<char> joined(const Context& context, LabelledBlocks blocks, Doubles LabelledRows::* part,
                    DType dtype, Index columns) {
  Index size = 0;
  for (const LabelledRows& block : blocks) size += std::ssize(block.*part);
  Buffer<char> bytes(size * size_of(dtype));
  const MutableDenseView all{bytes.data(), dtype, size / columns, columns, 1, size / columns};
  Index first = 0;
  for (const LabelledRows& block : blocks) {
    const DenseView own =
        row_major((block.*part).data(), std::ssize(block.*part) / columns, columns);
    parallel_for(context, chunks_by_cost(own.rows, columns), [&](Range rows, int) {
      copy_on_host(own.slice_rows(rows.first, rows.count),
                   all.slice_rows(first + rows.first, rows.count));
    });
    first += own.rows;
  }
  return bytes;
}

}  // namespace hasten
