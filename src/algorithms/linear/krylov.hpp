// Least squares from products with A alone. Both methods stop where SciPy's do.
#pragma once

#include "algorithms/linear/design.hpp"
#include "hasten/linear.hpp"

namespace hasten::algorithms {

struct KrylovProblem {
  const Design& design;
  Index target;
  double penalty;
  double tolerance;
  Index iteration_limit;  ///< Zero means SciPy's.
};

struct KrylovResult {
  Matrix coefficients;
  Index iterations = 0;
  bool converged = true;
};

/// Paige and Saunders, 1982.
KrylovResult solve_by_lsqr(const KrylovProblem& problem);

/// On the normal equations; or if A is wide, on those of the dual.
KrylovResult solve_by_conjugate_gradient(const KrylovProblem& problem);

}  // namespace hasten::algorithms
