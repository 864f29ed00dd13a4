#pragma once

#include "algorithms/linear/host_rows.hpp"

namespace hasten::algorithms {

struct JointProblem {
  Doubles labels;
  Doubles costs;
  Index classes = 0;
  double tolerance = 0;
  Index iteration_limit = 0;
};

/// Crammer and Singer's machine, by exact steps on all of one row's duals (Keerthi, Sundararajan,
/// Chang, Hsieh and Lin, 2008). `w` has a row of zeros for each class. Returns the sweeps.
Index descend_jointly(const Context& context, const HostRows& rows, const JointProblem& problem,
                      std::vector<std::int32_t> order, RandomState& random, Matrix& w);

}  // namespace hasten::algorithms
