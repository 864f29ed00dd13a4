#pragma once

#include <span>

#include "hasten/view.hpp"

namespace hasten::cpu {

/// Moves the values that are not NaN to the front, and returns them.
std::span<double> drop_missing(std::span<double> values);

/// Puts at each of the places, which come in any order, the value that sorting would put there.
void select_places(std::span<double> values, std::span<Index> places);

}  // namespace hasten::cpu
