#pragma once

#include "algorithms/blocks.hpp"
#include "hasten/linear_svm.hpp"

namespace hasten::algorithms {

/// Throws `Unsupported` on a GPU where only coordinate descent will do.
LinearFit fit_linear_svm(Backend& backend, const Block& block,
                         const LinearSvmParameters& parameters);

}  // namespace hasten::algorithms
