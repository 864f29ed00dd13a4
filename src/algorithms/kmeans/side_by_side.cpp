#include "algorithms/kmeans/side_by_side.hpp"

#include <array>
#include <cstring>

#include "core/parallel.hpp"

namespace hasten::algorithms {
namespace {

/// Rows are cut into pieces of this length, which change places whole.
constexpr Index piece = 64;

/// Of a matrix whose entries are pieces, by following the cycles of the permutation.
void transpose_pieces(const Context& context, double* values, Index rows, Index columns) {
  std::vector<bool> is_placed(rows * columns);
  std::array<double, piece> held{};
  for (Index start = 0, moves = 0; start < rows * columns; ++start) {
    if (is_placed[start]) continue;
    std::copy_n(values + start * piece, piece, held.begin());
    for (Index at = start; !is_placed[at];) {
      if (++moves % 4096 == 0) checkpoint(context);
      const Index from = at % rows * columns + at / rows;
      std::copy_n(from == start ? held.data() : values + from * piece, piece, values + at * piece);
      is_placed[at] = true;
      at = from;
    }
  }
}

/// Of each of `count` small matrices.
void transpose_each(const Context& context, double* values, Index count, Index rows,
                    Index columns) {
  const Index size = rows * columns;
  parallel_for(context, chunks_by_cost(count, 2 * size), [&](Range part, int) {
    const Buffer<double> copy(size);
    for (Index i = part.first; i < part.end(); ++i) {
      std::copy_n(values + i * size, size, copy.data());
      copy_on_host(row_major(copy.data(), rows, columns).transposed(),
                   row_major(values + i * size, columns, rows));
    }
  });
}

}  // namespace

MutableDenseView lay_side_by_side(const Context& context, double* values, Index rows,
                                  Index columns) {
  const Index width = round_up(rows, 4);
  const Index length = round_up(columns, piece);
  std::fill(values + rows * length, values + width * length, 0);
  for (Index i = rows - 1; i >= 0 && length > columns; --i) {
    std::memmove(values + i * length, values + i * columns, columns * sizeof(double));
    std::fill_n(values + i * length + columns, length - columns, 0);
  }
  transpose_pieces(context, values, width, length / piece);
  transpose_each(context, values, length / piece, width, piece);
  return row_major(values, columns, width);
}

void lay_end_to_end(const Context& context, double* values, Index rows, Index columns) {
  const Index width = round_up(rows, 4);
  const Index length = round_up(columns, piece);
  transpose_each(context, values, length / piece, piece, width);
  transpose_pieces(context, values, length / piece, width);
  for (Index i = 1; i < rows && length > columns; ++i)
    std::memmove(values + i * columns, values + i * length, columns * sizeof(double));
}

}  // namespace hasten::algorithms
