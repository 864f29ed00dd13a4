#pragma once

#include "hasten/pca.hpp"

namespace hasten::algorithms {

/// How many components a fraction or Minka's rule keeps, given the squared singular values of
/// `rows` rows.
Index choose_dimension(const PcaParameters& parameters, Doubles values, double rows);

}  // namespace hasten::algorithms
