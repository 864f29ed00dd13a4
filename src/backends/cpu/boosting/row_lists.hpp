// The rows of every node. Rows are cut into shards, each partitioned on its own: a row's number
// then takes two bytes, a shard's codes and scores stay in one core's cache, and threads share
// nothing.
#pragma once

#include <vector>

#include "core/parallel.hpp"

namespace hasten::cpu {

class RowLists {
 public:
  static constexpr Index most_shard_rows = 32768;

  RowLists(Index rows, int threads);

  [[nodiscard]] Index shards() const { return shards_.count(); }
  [[nodiscard]] Range shard(Index s) const { return shards_[s]; }
  /// List s has the drawn rows of shard s. If some were not drawn, list `shards()` + s has those.
  [[nodiscard]] Index lists() const { return has_idle_rows_ ? 2 * shards() : shards(); }
  [[nodiscard]] Index first_row(Index list) const { return shards_[list % shards()].first; }

  /// In rising order until the node is split, and counted from `first_row`.
  [[nodiscard]] std::span<std::uint16_t> rows(Index list, Index node) const {
    const Segment segment = segments_[list][node];
    return {order_.data() + first_row(list) + segment.first, segment.count};
  }

  /// Puts every row in the root.
  void reset(const Context& context);

  /// The same, with the rows for which is_drawn(row) is false set apart.
  template <class IsDrawn>
  void draw(const Context& context, const IsDrawn& is_drawn) {
    has_idle_rows_ = true;
    parallel_for(context, shards(), [&](Index s, int) {
      const Range rows = shard(s);
      std::uint16_t* drawn = order_.data() + rows.first;
      std::vector<std::uint16_t> idle(rows.count);
      Index count = 0;
      for (Index i = 0; i < rows.count; ++i) {
        drawn[count] = idle[i - count] = i;
        count += is_drawn(rows.first + i) ? 1 : 0;
      }
      std::copy_n(idle.begin(), rows.count - count, drawn + count);
      segments_[s].assign(1, segment(0, count));
      segments_[shards() + s].assign(1, segment(count, rows.count - count));
    });
  }

  /// Appends the two children of a node whose first `left_count` rows now go left.
  void add_children(Index list, Index node, Index left_count) {
    const Segment parent = segments_[list][node];
    segments_[list].push_back(segment(parent.first, left_count));
    segments_[list].push_back(segment(parent.first + left_count, parent.count - left_count));
  }

  /// A node's drawn rows.
  [[nodiscard]] Index count(Index node) const {
    Index total = 0;
    for (Index s = 0; s < shards(); ++s) total += segments_[s][node].count;
    return total;
  }

  /// Hands out a node's drawn rows in the given shards, by their full numbers.
  class Stream {
   public:
    Stream(const RowLists& lists, Index node, Range shards)
        : lists_(lists), node_(node), shards_(shards) {}
    /// Returns how many it wrote.
    Index fill(std::span<Index> out);

   private:
    const RowLists& lists_;
    Index node_;
    Range shards_;
    Index taken_ = 0;
  };

 private:
  struct Segment {
    std::uint16_t first;
    std::uint16_t count;
  };
  /// Threads append to neighbouring lists.
  struct alignas(64) Segments : std::vector<Segment> {};

  static Segment segment(Index first, Index count) {
    return {static_cast<std::uint16_t>(first), static_cast<std::uint16_t>(count)};
  }

  Chunks shards_;
  Buffer<std::uint16_t> order_;
  std::vector<Segments> segments_;
  bool has_idle_rows_ = false;
};

}  // namespace hasten::cpu
