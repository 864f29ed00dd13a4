#pragma once

#include "algorithms/kmeans/seeding.hpp"
#include "hasten/kmeans.hpp"

namespace hasten::algorithms {

/// Lloyd's iteration, step for step as scikit-learn takes it.
struct Lloyd {
  const Context& context;
  const GlobalRows& rows;
  Clusterings clusterings;
  const KMeansParameters& parameters;
  Doubles origin;
  double tolerance;

  /// Leaves the final labels in the clusterings.
  [[nodiscard]] KMeansResult run(Matrix centers) const;
};

}  // namespace hasten::algorithms
