#pragma once

#include "kernels/distances/formulas.hpp"
#include "kernels/interface.hpp"

namespace hasten {

struct PairwiseJob {
  Table X;
  Table Y;  ///< It may be dense beside a sparse X, for products.
  PairFormula<double> formula;
  DType arithmetic;   ///< A backend may use a wider type.
  bool is_symmetric;  ///< Y is X.
  bool zeroes_diagonal;
  double square_limit;  ///< For products, the squared norm that no row may reach.
};

class DistanceKernels : public Interface {
 public:
  /// For products, throws `NonFiniteInput` if a row is not within the limit.
  virtual void pairwise(const PairwiseJob& job, const MutableDenseView& out) = 0;
};

}  // namespace hasten
