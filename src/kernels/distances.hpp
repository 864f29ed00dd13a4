#pragma once

#include "kernels/distances/formulas.hpp"
#include "kernels/interface.hpp"

namespace hasten {

struct PairwiseJob {
  Table X;
  Table Y;
  PairFormula<double> formula;
  DType arithmetic;   ///< A backend may use a wider type.
  bool is_symmetric;  ///< Y is X.
  bool zeroes_diagonal;
};

class DistanceKernels : public Interface {
 public:
  virtual void pairwise(const PairwiseJob& job, const MutableDenseView& out) = 0;
};

}  // namespace hasten
