// Transposes long rows where they are, since a second copy of wide centres would be most of a fit's
// memory.
#pragma once

#include "hasten/context.hpp"

namespace hasten::algorithms {

/// `values` has room for (rows + 3) × (columns + 63). Returns the transpose, row-major, with
/// columns of zeros up to a multiple of four.
MutableDenseView lay_side_by_side(const Context& context, double* values, Index rows,
                                  Index columns);

/// Undoes that.
void lay_end_to_end(const Context& context, double* values, Index rows, Index columns);

}  // namespace hasten::algorithms
