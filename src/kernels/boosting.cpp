#include "kernels/boosting.hpp"

namespace hasten {

std::vector<Index> column_sizes(LabelledBlocks blocks, Range columns) {
  const bool sparse = blocks[0].X.is_sparse();
  std::vector<Index> sizes(columns.count, sparse ? 0 : rows_of(blocks));
  for (Index b = 0; sparse && b < std::ssize(blocks); ++b) {
    const CsrView& X = blocks[b].X.sparse();
    for (Index e = X.offsets[0]; e < X.offsets[X.rows]; ++e) {
      const Index j = X.indices[e] - columns.first;
      if (j >= 0 && j < columns.count) ++sizes[j];
    }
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
