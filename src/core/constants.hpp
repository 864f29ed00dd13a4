#pragma once

#include <limits>

namespace hasten {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

}  // namespace hasten
