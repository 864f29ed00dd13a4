// The products of the rows with each other, for a design of one block with few of them.
#pragma once

#include "algorithms/linear/design.hpp"

namespace hasten::algorithms {

/// AAᵀ. With float32 data, its entries are those of centred values that were rounded. A sparse X is
/// not centred.
Matrix row_gram(const Design& design);

/// basis AAᵀ basisᵀ, from A itself.
Matrix projected_row_gram(const Design& design, const DenseView& basis);

}  // namespace hasten::algorithms
