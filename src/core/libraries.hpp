// Finding the GPU modules, which are loaded at run time.
#pragma once

#include <string>

namespace hasten {

/// One more place to look in. Call it before any device is used.
void add_library_folder(const std::string& folder);

/// The path of `file` beside this library or in an added folder; empty if it is in neither.
std::string find_library(const std::string& file);

}  // namespace hasten
