#pragma once

#include "hasten/view.hpp"

namespace hasten::cpu {

struct Sifted {
  Index present;  ///< Not NaN.
  Index below;
  Index within;
};

struct OrderRoutines {
  /// Writes the values from `low` to `high`. `size` is a multiple of 64.
  Sifted (*sift)(const double* values, Index size, double low, double high, double* within);
};

}  // namespace hasten::cpu
