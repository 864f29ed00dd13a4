#pragma once

#include "core/buffer.hpp"
#include "hasten/boosting.hpp"

namespace hasten::cpu {

/// Whether something of a given size is kept in a file, and in how many parts it is then gone
/// through so that each stays well within the limit.
class Spill {
 public:
  Spill() = default;
  Spill(const SpillOptions& options, Index bytes) {
    if (options.memory_limit == 0 || bytes <= options.memory_limit) return;
    folder_ = &options.folder;
    parts_ = ceil_div(2 * bytes, options.memory_limit);
  }

  [[nodiscard]] const std::string* folder() const { return folder_; }
  [[nodiscard]] Index parts() const { return parts_; }

 private:
  const std::string* folder_ = nullptr;
  Index parts_ = 1;
};

/// A `Buffer` that may be in a file.
template <class T>
class Pages {
 public:
  Pages() = default;
  Pages(Index size, const Spill& spill)
      : size_(size), is_in_file_(spill.folder() != nullptr && size > 0) {
    memory_ = is_in_file_ ? os::allocate_in_file(size * sizeof(T), *spill.folder())
                          : std::shared_ptr<void>(os::allocate(size * sizeof(T)), os::release);
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] Index size() const { return size_; }
  T& operator[](Index i) const { return data()[i]; }
  /// Any thread may call this at any time.
  void evict() const {
    if (is_in_file_) os::evict(data(), size_ * sizeof(T));
  }

 private:
  std::shared_ptr<void> memory_;
  Index size_ = 0;
  bool is_in_file_ = false;
};

}  // namespace hasten::cpu
