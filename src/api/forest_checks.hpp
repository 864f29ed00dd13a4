#pragma once

#include "api/checks.hpp"
#include "hasten/forest.hpp"

namespace hasten {

/// For a check of X's values, whose error names a column but is not of the type for them.
template <class Check>
void as_non_finite(const Check& check) {
  try {
    check();
  } catch (const InvalidInput&) {
    throw NonFiniteInput();
  }
}

inline void require_bootstrap(const Bootstrap& bootstrap, Index rows) {
  constexpr Index limit = Index{1} << 31;
  require(rows > 0 && rows < limit, "there must be from one to 2^31 - 1 rows");
  require(bootstrap.draws >= 0 && bootstrap.draws < limit, "a tree may draw up to 2^31 - 1 rows");
  const Doubles chances = bootstrap.cumulative;
  require_size_or_empty(chances, rows, "the chances");
  require(chances.empty() ||
              (all_finite(chances) && std::ranges::is_sorted(chances) && chances.back() == 1),
          "the cumulative chances must rise to one");
}

}  // namespace hasten
