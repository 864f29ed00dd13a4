#pragma once

#include <array>
#include <cstdint>

namespace hasten {

/// NumPy's legacy `RandomState`, draw for draw. The fields are those of its `get_state()`.
struct RandomState {
  static constexpr int words = 624;

  std::array<std::uint32_t, words> key{};
  int position = words;
  bool has_spare_normal = false;
  double spare_normal = 0;

  /// `RandomState(seed)`.
  explicit RandomState(std::uint32_t seed = 0);

  std::uint32_t next_word();
  /// `random_sample()`: uniform in [0, 1).
  double uniform();
  /// `standard_normal()`.
  double normal();
  /// `randint(bound)`, for a positive bound.
  std::uint64_t below(std::uint64_t bound);
};

}  // namespace hasten
