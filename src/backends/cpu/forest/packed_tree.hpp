#pragma once

#include "core/buffer.hpp"
#include "hasten/forest.hpp"

namespace hasten::cpu {

/// Dense rows as keys. If any value is missing, each row comes twice: with the lowest key for such
/// values, and with the highest.
class KeyRows {
 public:
  void load(const DenseView& X);

  [[nodiscard]] const std::uint32_t* keys() const { return keys_.data(); }
  [[nodiscard]] std::uint32_t stride() const { return stride_; }
  [[nodiscard]] bool has_missing() const { return has_missing_; }

 private:
  Buffer<std::uint32_t> keys_;
  std::uint32_t stride_ = 0;
  bool has_missing_ = false;
};

/// A tree in a third of the room, for a call that sends many rows down it.
class PackedTree {
 public:
  struct Walk {
    std::uint32_t at;
    std::uint32_t row;
  };
  /// Walks are taken this many at a time.
  static constexpr Index lanes = 8;

  PackedTree() = default;
  /// Empty unless every node is sound, and comes after its one parent.
  PackedTree(const DecisionTreeView& tree, Index columns, Index width);

  [[nodiscard]] bool empty() const { return steps_.size() == 0; }
  [[nodiscard]] Index size() const { return steps_.size(); }
  /// Writes leaves[row] for walks that start at zero. There is room for `lanes` more of them.
  void descend(const KeyRows& rows, Walk* walks, Index count, std::uint32_t* leaves) const;
  /// Both take what `descend` wrote.
  [[nodiscard]] Index node(std::uint32_t leaf) const { return sources_[leaf]; }
  [[nodiscard]] const double* values(std::uint32_t leaf) const { return &values_[leaf * width_]; }
  /// Asks for what `descend` and `values` will read.
  void prefetch(const KeyRows& rows) const;

 private:
  /// A node's children are neighbours. A leaf is its own left child, and its bound is its number
  /// past the highest key.
  struct Step {
    std::uint32_t bound;
    std::uint32_t left;
  };

  Buffer<Step> steps_;
  Buffer<std::uint32_t> channels_[2];  ///< For rows that come once, and twice.
  Buffer<std::uint32_t> sources_;
  Buffer<double> values_;
  Index width_ = 0;
};

}  // namespace hasten::cpu
