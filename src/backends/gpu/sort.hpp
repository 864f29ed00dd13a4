// Running sums, and a stable sort of many segments at once.
#pragma once

#include "backends/gpu/queue.hpp"

namespace hasten::gpu {

/// Replaces each value with the sum of those before it.
void sum_before_each(Queue& queue, const Array<std::int64_t>& values);

/// Runs of an array, end to end.
class Segments {
 public:
  /// `starts` ends with the size of the array.
  Segments(Queue& queue, std::vector<Index> starts);
  static Segments of_sizes(Queue& queue, std::span<const Index> sizes);

  [[nodiscard]] Index count() const { return std::ssize(starts_) - 1; }
  [[nodiscard]] Index items() const { return starts_.back(); }
  [[nodiscard]] const std::vector<Index>& starts() const { return starts_; }
  [[nodiscard]] const Index* device_starts() const { return device_starts_.data(); }

  /// By keys of 32 or 64 bits, of which only the lowest `bits` may be set. `tags` may be null, and
  /// otherwise move with their keys.
  template <class Key>
  void sort(Key* keys, std::uint32_t* tags, int bits = 8 * sizeof(Key)) const;

  /// A piece of a long segment. Its counts of the digits are `stride` apart.
  struct Chunk {
    Index first;
    Index first_counter;
    Index skipped;  ///< The items of short segments before it.
    std::int32_t count;
    std::int32_t stride;
  };

 private:
  Queue* queue_;
  std::vector<Index> starts_;
  Array<Index> device_starts_;
  Array<Chunk> chunks_;
  Array<Range> short_runs_;  ///< Neighbouring segments that one group sorts.
};

}  // namespace hasten::gpu
