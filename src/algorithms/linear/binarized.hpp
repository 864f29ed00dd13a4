#pragma once

#include <functional>

#include "algorithms/blocks.hpp"
#include "core/parallel.hpp"

namespace hasten::algorithms {

/// Calls visit(rows, part) with runs of X's rows that hold one where X is above the threshold, and
/// zero elsewhere. For a sparse table the threshold is not negative. Throws `NonFiniteInput`.
void for_each_binarized(Backend& backend, const Table& X, double threshold,
                        const std::function<void(Range rows, const Table& part)>& visit);

}  // namespace hasten::algorithms
