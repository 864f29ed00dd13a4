// The inner loops of t-SNE. Places, pulls and pushes have `place_stride` values for each row.
#pragma once

#include "kernels/manifold/cells.hpp"
#include "kernels/manifold/student.hpp"

namespace hasten::cpu {

struct Repulsion {
  const Cell* cells;
  std::uint32_t first_cell;
  std::uint32_t end_cell;
  const float* places;
  int dimensions;
  float* pushes;
  float* totals;  ///< For each row, the sum of its similarities.
};

struct AllPairs {
  const float* affinities;
  const float* columns;  ///< The places again, one axis after another.
  Index rows;
  Index stride;  ///< Of the columns: a multiple of 16, beyond the rows filled with zeros.
  int dimensions;
  float* pulls;
  float* pushes;
  float* totals;
};

struct ManifoldRoutines {
  /// Over lists of neighbours, for `count` rows from `first`.
  void (*attract)(const Springs&, Index first, Index count, float* pulls);
  /// For the listed rows, which should lie close together. No result depends on the others.
  void (*repel)(const Repulsion&, const std::int32_t* rows, Index count);
  /// Both forces on one row. `scratch` has room for two strides.
  void (*weigh_pairs)(const AllPairs&, Index row, float* scratch);
  /// For `count` coordinates from `first`.
  void (*step)(const Coordinates&, const StepRule&, float total, Index first, Index count);
};

}  // namespace hasten::cpu
