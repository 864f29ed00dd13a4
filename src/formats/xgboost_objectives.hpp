#pragma once

#include <string_view>

#include "hasten/trees.hpp"

namespace hasten::formats {

struct XgboostObjective {
  std::string_view name;
  Link link;
  std::string_view parameter_group;  ///< The key of its parameters in a file, if it has any.
};

/// Throws `InvalidInput` if there is none of that name.
const XgboostObjective& xgboost_objective(std::string_view name);

/// A file numbers the types of integer labels from here: signed, then unsigned, by rising size.
inline constexpr int first_integer_type = 9;

}  // namespace hasten::formats
