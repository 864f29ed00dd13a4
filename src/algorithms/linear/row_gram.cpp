#include "algorithms/linear/row_gram.hpp"

#include <array>

#include "core/linalg.hpp"
#include "core/sparse.hpp"

namespace hasten::algorithms {
namespace {

/// Calls visit(blocks) with bands of the rows of (X - mean)ᵀ, for a design of one block.
void for_each_band(const Design& design, const std::function<void(Blocks)>& visit) {
  Backend& backend = design.backend();
  const Table& X = design.blocks().front().X;
  const auto visit_table = [&](const Table& table) { visit(std::array{Block{table}}); };
  if (X.is_sparse()) return visit_table(Transposed(backend.context, X.sparse()).view());
  const Chunks bands{X.columns(), std::max<Index>((1 << 21) / X.rows(), 1024)};
  // Centred values that were rounded would no longer sum to zero, and seem to have a rank more.
  const DType dtype = largest_magnitude(design.column_means()) > 0 ? DType::float64 : X.dtype();
  const Workspace room(backend, X.rows(), std::min(bands.step, bands.total), dtype);
  for (Index b = 0; b < bands.count(); ++b) {
    const auto [first, count] = bands[b];
    const MutableDenseView centred = room.view().slice_columns(0, count);
    backend.scaling->scale_columns(X.dense().slice_columns(first, count),
                                   {.subtract = design.column_means().subspan(first, count)},
                                   centred);
    visit_table(centred.transposed());
  }
}

}  // namespace

Matrix row_gram(const Design& design) {
  const Index rows = design.blocks().front().X.rows();
  Matrix total(rows, rows);
  for_each_band(design, [&](Blocks band) {
    add_scaled(
        total.values(),
        design.backend().products->gram(band[0].X, {}, DType::float64, {}).products.values());
  });
  if (design.blocks().front().weights.empty()) return total;
  Design::weigh(design.blocks().front(), total);
  total = transposed(total);
  Design::weigh(design.blocks().front(), total);
  mirror_lower(total);
  return total;
}

Matrix projected_row_gram(const Design& design, const DenseView& basis) {
  const Matrix images = design.transposed_times(Matrix(basis));
  return product(design.backend().context, images.view(), images.view().transposed());
}

}  // namespace hasten::algorithms
