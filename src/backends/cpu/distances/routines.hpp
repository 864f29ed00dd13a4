#pragma once

#include "backends/cpu/routines.hpp"
#include "kernels/distances/formulas.hpp"

namespace hasten::cpu {

/// One row's sums with some columns.
struct DistanceRun {
  const PairFormula<double>& formula;
  const void* first;
  DType first_type;
  const double* second;  ///< It is read even if the formula has no such term.
  double row_size;
  const double* column_sizes;
  Index size;
  double* out;
};

struct PairwiseRoutines {
  /// As `TileRoutines::row_products`, for any term. It does not accumulate.
  void (*sum_terms)(Term term, double p, const RowProducts<double>& job);
  void (*finish)(const DistanceRun&);
};

}  // namespace hasten::cpu
