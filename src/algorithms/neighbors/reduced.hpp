// To and from the reduced distances of kernels.
#pragma once

#include "kernels/neighbors.hpp"

namespace hasten::algorithms {

inline double reduced(const Measure& measure, double distance) {
  if (distance < 0) return -1;
  if (measure.form == Form::squares) return distance * distance;
  return measure.form == Form::powers ? std::pow(distance, measure.p) : distance;
}

inline double restored(const Measure& measure, double value) {
  if (measure.form == Form::squares) return std::sqrt(value);
  return measure.form == Form::powers ? std::pow(value, 1 / measure.p) : value;
}

}  // namespace hasten::algorithms
