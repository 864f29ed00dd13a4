// The inner loops of serving trees.
#pragma once

#include "kernels/shap.hpp"

namespace hasten::cpu {

/// Rows are explained this many at a time, or else one by one.
inline constexpr int explained_rows = 32;

/// One tree's part in the values of some rows.
struct ShapJob {
  const ShapTree& tree;
  const BasicShapEdge<double>* edges;
  const BasicQuadraturePoint<double>* points;
  const std::uint32_t* right_masks;  ///< For each node.
  int lanes;
  double* sums;
  double* stack;
  std::uint32_t* marks;
  Index side;
  bool interactions;
};

struct TreeRoutines {
  void (*explain)(const ShapJob&);
};

}  // namespace hasten::cpu
