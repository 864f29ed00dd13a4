#pragma once

#include "hasten/pca.hpp"

namespace hasten::algorithms {

/// How many components `parameters` keep, given the squared singular values of `rows` rows.
Index choose_dimension(const PcaParameters& parameters, Doubles values, double rows);

}  // namespace hasten::algorithms
