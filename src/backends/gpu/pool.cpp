#include "backends/gpu/pool.hpp"

namespace hasten::gpu {

void* FreeList::take(Index& bytes) {
  const auto found = blocks_.lower_bound(bytes);
  if (found == blocks_.end() || found->first > 2 * bytes) return nullptr;
  void* block = found->second;
  bytes = found->first;
  total_ -= bytes;
  blocks_.erase(found);
  return block;
}

void FreeList::put(void* block, Index bytes) {
  blocks_.emplace(bytes, block);
  total_ += bytes;
}

std::vector<std::pair<Index, void*>> FreeList::trim(Index limit) {
  std::vector<std::pair<Index, void*>> removed;
  while (total_ > limit) {
    const auto largest = std::prev(blocks_.end());
    removed.emplace_back(*largest);
    total_ -= largest->first;
    blocks_.erase(largest);
  }
  return removed;
}

Pool& Pool::of(int device) {
  // Never destroyed: at exit the driver may have shut down already.
  static auto* const pools = new std::map<int, Pool*>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  Pool*& pool = (*pools)[device];
  if (pool == nullptr) pool = new Pool(device);
  return *pool;
}

std::unique_ptr<Channel> Pool::borrow_channel() {
  const std::scoped_lock lock(mutex_);
  if (channels_.empty()) return std::make_unique<Channel>(device_);
  auto channel = std::move(channels_.back());
  channels_.pop_back();
  return channel;
}

void Pool::give_back(std::unique_ptr<Channel> channel) {
  const std::scoped_lock lock(mutex_);
  channels_.push_back(std::move(channel));
}

void* Pool::allocate(Stream& stream, Index& bytes, Index limit) {
  const std::scoped_lock lock(mutex_);
  if (void* block = held_ <= limit ? free_.take(bytes) : nullptr) return block;
  void* block = bytes <= limit - held_ ? stream.allocate(bytes) : nullptr;
  if (block != nullptr) held_ += bytes;
  return block;
}

void Pool::absorb(Stream& stream, FreeList& blocks, Index keep) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [bytes, block] : blocks.trim(0)) free_.put(block, bytes);
  for (const auto& [bytes, block] : free_.trim(keep)) {
    stream.release(block);
    held_ -= bytes;
  }
}

Index Pool::held() {
  const std::scoped_lock lock(mutex_);
  return held_;
}

}  // namespace hasten::gpu
