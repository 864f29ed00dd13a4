// The forms in which coordinate descent can follow a path of penalties.
#pragma once

#include "algorithms/linear/working_sets.hpp"

namespace hasten::algorithms {

/// One set of training rows. It owns all but the data, and several paths may follow it at once.
struct PathProblem {
  double weight = 0;
  std::vector<double> means;  ///< Of the columns, and then of the targets.
  Matrix correlations;        ///< At zero, with a row for each target.
  double target_squares = 0;  ///< Of all targets.
  std::function<PathStep()> begin_path;
};

/// From its Gram matrix. Its paths call no device's kernels.
PathProblem gram_problem(NormalEquations normal, double weight);

/// For a dense X.
PathProblem wide_problem(Backend& backend, const Block& block, bool fits_intercept);

/// The block's X is sparse, and has a row for each feature.
PathProblem column_problem(Backend& backend, const Block& block, bool fits_intercept);

/// Whether the Gram matrix is small beside X and worth making for so many fits, and for a sparse X
/// can be centred afterwards.
bool suits_gram(Backend& backend, const Block& block, Index fits);

}  // namespace hasten::algorithms
