// Directions along which a sample of centred float32 rows varies most.
#pragma once

#include "backends/cpu/rows.hpp"

namespace hasten::cpu {

/// Orthonormal rows, or zeros where the sample has no more directions.
Matrix leading_directions(const Machine& machine, const DenseView& sample, Index count);

/// The number of directions that makes a filter and the checks behind it cheapest, or zero if the
/// columns themselves do. A query's limit is its distance to the `rank`-th nearest of the sample.
Index cheapest_width(const Machine& machine, const DenseView& sample, const Matrix& directions,
                     Index queries, Index rank);

}  // namespace hasten::cpu
