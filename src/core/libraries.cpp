#include "core/libraries.hpp"

#include <filesystem>
#include <vector>

#include "core/system.hpp"

namespace hasten {
namespace {

std::vector<std::filesystem::path>& folders() {
  static auto* const all = new std::vector{std::filesystem::path(os::own_library()).parent_path()};
  return *all;
}

}  // namespace

void add_library_folder(const std::string& folder) { folders().emplace_back(folder); }

std::string find_library(const std::string& file) {
  std::error_code unreadable;
  for (const auto& folder : folders()) {
    if (std::filesystem::exists(folder / file, unreadable)) return (folder / file).string();
  }
  return "";
}

}  // namespace hasten
