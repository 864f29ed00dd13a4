#include "kernels/boosting.hpp"

namespace hasten {

std::vector<Index> column_sizes(const Context& context, LabelledBlocks blocks, Range columns) {
  const bool sparse = blocks[0].X.is_sparse();
  std::vector<Index> sizes(columns.count, sparse ? 0 : rows_of(blocks));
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
                    DType dtype) {
  Index size = 0;
  for (const LabelledRows& block : blocks) size += std::ssize(block.*part);
  Buffer<char> bytes(size * size_of(dtype));
  with_type(dtype, [&]<class T>(T) {
    T* place = reinterpret_cast<T*>(bytes.data());
    for (const LabelledRows& block : blocks) {
      const Doubles values = block.*part;
      parallel_for(context, chunks_by_cost(std::ssize(values), 1), [&](Range range, int) {
        std::ranges::copy(values.subspan(range.first, range.count), place + range.first);
      });
      place += values.size();
    }
  });
  return bytes;
}

}  // namespace hasten
