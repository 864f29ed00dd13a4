// What lasts from one call to the next on a device: idle streams, and a little free memory.
#pragma once

#include <map>
#include <mutex>

#include "backends/gpu/driver.hpp"

namespace hasten::gpu {

/// A stream, and the pinned memory that its transfers pass through. It is kept for good.
struct Channel {
  explicit Channel(int device) : stream(device) {}

  Stream stream;
  char* small_staging = nullptr;
  char* large_staging = nullptr;
};

/// Free blocks by size.
class FreeList {
 public:
  /// A block that is large enough and not much larger, whose size replaces `bytes`; or null.
  void* take(Index& bytes);
  void put(void* block, Index bytes);
  /// Removes the largest blocks until `limit` bytes are left.
  std::vector<std::pair<Index, void*>> trim(Index limit);

 private:
  std::multimap<Index, void*> blocks_;
  Index total_ = 0;
};

class Pool {
 public:
  static constexpr Index kept_bytes = Index{64} << 20;

  static Pool& of(int device);

  std::unique_ptr<Channel> borrow_channel();
  /// Its stream is idle.
  void give_back(std::unique_ptr<Channel> channel);

  /// Null if the device is full, or if more than `limit` bytes would be held. May raise `bytes`.
  void* allocate(Stream& stream, Index& bytes, Index limit);
  /// Takes over blocks that no work in flight uses, and frees all beyond `keep` bytes.
  void absorb(Stream& stream, FreeList& blocks, Index keep);

  [[nodiscard]] Index held();

 private:
  explicit Pool(int device) : device_(device) {}

  int device_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Channel>> channels_;
  FreeList free_;
  Index held_ = 0;
};

}  // namespace hasten::gpu
