#include "algorithms/linear/normal_equations.hpp"

namespace hasten::algorithms {

NormalEquations normal_equations(Backend& backend, Blocks blocks, DType arithmetic,
                                 bool fits_intercept) {
  return normal_equations(backend, blocks,
                          scatter_for_fit(backend, blocks, arithmetic, fits_intercept));
}

NormalEquations normal_equations(Backend& backend, Blocks blocks, Scatter joint) {
  const Index columns = blocks.front().X.columns();
  const Index targets = joint.matrix.rows() - columns;
  std::vector<double> squares(targets);
  for (Index k = 0; k < targets; ++k) squares[k] = joint.matrix(columns + k, columns + k);
  const DenseView left = joint.matrix.view().slice_columns(0, columns);
  return {Design(backend, blocks, std::move(joint.mean)), Matrix(left.slice_rows(0, columns)),
          Matrix(left.slice_rows(columns, targets)), std::move(squares)};
}

NormalEquations without_gram(Backend& backend, Blocks blocks, bool fits_intercept) {
  Design design(backend, blocks, fits_intercept);
  Misfit at_zero =
      design.misfit(Matrix(std::ssize(design.target_means()), design.columns()).view());
  return {std::move(design), {}, std::move(at_zero.correlations), std::move(at_zero.squares)};
}

}  // namespace hasten::algorithms
