// Coordinate descent on the duals of linear support vector machines, in liblinear's order of steps.
// `order` lists the rows that have weight, as they stand before the first shuffle.
#pragma once

#include "algorithms/linear/host_rows.hpp"
#include "algorithms/linear/margins.hpp"

namespace hasten::algorithms {

/// After Hsieh, Chang, Lin, Keerthi and Sundararajan (2008), and Ho and Lin (2012).
MarginFit descend_on_duals(const Context& context, const HostRows& rows, const Margins& margins,
                           std::vector<std::int32_t> order, RandomState& random);

}  // namespace hasten::algorithms
