#include "algorithms/linear/normal_equations.hpp"

#include "algorithms/statistics/moments.hpp"
#include "algorithms/statistics/underflow.hpp"
#include "core/linalg.hpp"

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
  NormalEquations normal{Design(backend, blocks, std::move(joint.mean)),
                         Matrix(left.slice_rows(0, columns)),
                         Matrix(left.slice_rows(columns, targets)), std::move(squares)};
  constexpr double least = least_squarable * least_squarable;
  if (trace(normal.gram) < least)
    require_squarable(column_moments(backend, blocks), normal.design.column_means());
  if (std::ranges::min(normal.target_squares) < least)
    require_squarable(column_moments(backend, targets_of(blocks)), normal.design.target_means());
  return normal;
}

NormalEquations without_gram(Backend& backend, Blocks blocks, bool fits_intercept) {
  Design design(backend, blocks, fits_intercept);
  Misfit at_zero =
      design.misfit(Matrix(std::ssize(design.target_means()), design.columns()).view());
  return {std::move(design), {}, std::move(at_zero.correlations), std::move(at_zero.squares)};
}

}  // namespace hasten::algorithms
