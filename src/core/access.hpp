// What the library may reach in its public classes, and their users may not.
#pragma once

#include <memory>

#include "hasten/communicator.hpp"

namespace hasten::detail {

struct Access {
  /// Of an `Ensemble` or a `SearchIndex`.
  static auto& layouts(const auto& owner) { return *owner.layouts_; }
  static const auto& lists(const auto& affinities) { return *affinities.lists_; }

  static void allreduce_bytes(Communicator& ranks, std::span<std::byte> bytes,
                              const Combination& combination) {
    ranks.allreduce_bytes(bytes, combination);
  }
  static void check_wait(Communicator& ranks, std::chrono::steady_clock::time_point since,
                         const std::string& awaited) {
    ranks.check_wait(since, awaited);
  }
  static std::shared_ptr<void>& device_link(Communicator& ranks) { return ranks.device_link_; }
};

}  // namespace hasten::detail
