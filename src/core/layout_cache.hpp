#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include "core/access.hpp"

namespace hasten {

enum class Layout : std::uint8_t {
  narrow_nodes,
  wide_nodes,
  narrow_slices,
  wide_slices,
  narrow_heaps,
  wide_heaps,
  search_job,
  point_tree,
  point_grid
};

/// The forms of a model that kernels read, each made on first use. There is no lock for a
/// fork to inherit: threads that race each make one, and all but the first drop theirs.
class LayoutCache {
 public:
  LayoutCache() = default;
  LayoutCache(const LayoutCache&) = delete;
  LayoutCache& operator=(const LayoutCache&) = delete;
  ~LayoutCache() {
    for (const auto& slot : slots_) delete slot.load();
  }

  /// `make` returns the same type whenever the layout is the same.
  template <class Make>
  const auto& get(Layout layout, const Make& make) {
    using Made = decltype(make());
    auto& slot = slots_[static_cast<int>(layout)];
    Owner* owner = slot.load();
    if (owner == nullptr) {
      auto own = std::make_unique<Owner>(std::make_shared<const Made>(make()));
      if (slot.compare_exchange_strong(owner, own.get())) owner = own.release();
    }
    return *static_cast<const Made*>(owner->get());
  }

 private:
  using Owner = std::shared_ptr<const void>;
  std::array<std::atomic<Owner*>, 9> slots_{};
};

LayoutCache& layouts_of(const auto& owner) { return detail::Access::layouts(owner); }

}  // namespace hasten
