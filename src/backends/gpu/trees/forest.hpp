#pragma once

#include "backends/gpu/trees/pieces.hpp"
#include "kernels/boosting/leaf_changes.hpp"
#include "kernels/trees/flat_forest.hpp"

namespace hasten::gpu {

/// What a kernel needs to send a piece's rows down a forest.
template <class Key>
struct Walk {
  ForestView<Key> forest;
  DeviceRows rows;
  KeyRules rules;
  bool rounds_to_float32;
  bool absent_is_zero;

  HASTEN_DEVICE Key key(Index row, Index channel) const {
    if (channel == 0) return 0;
    const auto own = forest.channels[channel];
    const Index place = rows.place_of(row, own.feature);
    Key found = absent_is_zero ? zero_key<Key> : missing_key<Key>;
    if (rows.offsets == nullptr || place >= 0) found = rows.key_at<Key>(place, rounds_to_float32);
    return channel_key(found, own.kind, own.missing_right, rules);
  }
};

/// For `Scores::reweigh`. The sums and scores are from a piece's first row, with the outputs
/// `stride` apart.
struct SumChanges {
  const LeafChange* leaves;
  const float* units;  ///< Of each output's sums.
  std::int64_t* sums;
  float* scores;
  Index stride;
};

/// A `FlatForest` in device memory. A thread sends one row down the trees, in order.
template <class Key>
class Forest {
 public:
  Forest(Queue& queue, Rules rules, const InputRules& input, const FlatForest<Key>& flat);

  [[nodiscard]] Walk<Key> walk(const Piece& piece) const;
  /// `scores` are of the rules' type, from the piece's first row, with the outputs `stride` apart.
  void add_leaves(const Piece& piece, Range trees, void* scores, Index stride) const;
  /// `leaves` has a place for each tree, row after row, from the piece's first.
  void find_leaves(const Piece& piece, Range trees, std::int32_t* leaves) const;
  void change_sums(const Piece& piece, const SumChanges& changes) const;

 private:
  template <class T>
  const T* upload(const std::vector<T>& values);

  Queue& queue_;
  Rules rules_;
  InputRules input_;
  const FlatForest<Key>& flat_;
  std::vector<Array<char>> arrays_;
  ForestView<Key> view_;
};

}  // namespace hasten::gpu
