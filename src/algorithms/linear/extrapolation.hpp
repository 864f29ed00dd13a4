// Anderson's extrapolation, for coordinate descent (Bertrand and Massias, 2021).
#pragma once

#include <vector>

#include "hasten/context.hpp"

namespace hasten::algorithms {

class Extrapolation {
 public:
  void forget() { iterates_.clear(); }
  /// Every few iterates, a guess at their limit in which no sign changes; otherwise nothing.
  std::vector<double> add(const Context& context, std::vector<double> iterate);

 private:
  std::vector<std::vector<double>> iterates_;
};

}  // namespace hasten::algorithms
