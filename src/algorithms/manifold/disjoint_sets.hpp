#pragma once

#include <numeric>
#include <vector>

#include "hasten/view.hpp"

namespace hasten::algorithms {

class DisjointSets {
 public:
  explicit DisjointSets(Index members) : parents_(members), sizes_(members, 1) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  std::int32_t root(Index member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return static_cast<std::int32_t>(member);
  }
  [[nodiscard]] Index size_of(std::int32_t root) const { return sizes_[root]; }

  /// Returns whether they were apart.
  bool join(Index a, Index b) {
    std::int32_t large = root(a);
    std::int32_t small = root(b);
    if (large == small) return false;
    if (sizes_[large] < sizes_[small]) std::swap(large, small);
    parents_[small] = large;
    sizes_[large] += sizes_[small];
    return true;
  }

 private:
  std::vector<std::int32_t> parents_;
  std::vector<std::int32_t> sizes_;
};

}  // namespace hasten::algorithms
