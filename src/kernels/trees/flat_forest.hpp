// Trees as every backend walks them. A node's children are neighbours, and a row goes right if its
// key in the node's channel is above the node's bound.
#pragma once

#include "core/layout_cache.hpp"
#include "core/parallel.hpp"
#include "kernels/trees/keys.hpp"

namespace hasten {

/// A leaf has no offset and reads channel 0, whose key is always zero, so a walk stays on it. Its
/// bound is its place among the tree's leaves, from left to right.
template <class Key>
struct alignas(2 * sizeof(Key)) FlatNode {
  using Half = std::conditional_t<sizeof(Key) == 4, std::uint16_t, std::uint32_t>;

  Key bound;  ///< In a channel of categories, the place of a set.
  Half channel;
  Half offset;  ///< From this node to its left child.
};

/// The value of leaf i for the k-th output is at first_value + i leaf_stride + k output_stride.
struct FlatTree {
  Index first_node;
  Index first_leaf;
  Index first_value;
  std::int32_t leaves;
  std::int32_t output;
  std::int32_t width;
  std::int32_t depth;
  std::int32_t leaf_stride;
  std::int32_t output_stride;
};

/// Up to this many leaves, a tree's values for one output are neighbours.
inline constexpr Index few_leaves = 256;

/// Where the terms of the next leaf begin, these end.
struct FlatLinearLeaf {
  std::uint64_t constant_bits;
  Index first_term;
};

struct FlatLinearTerm {
  std::uint64_t coefficient_bits;
  Index channel;
};

/// A set begins with twice its count of words, plus one if they list its keys in rising order, and
/// are not a bit for each key.
HASTEN_SHARED bool set_contains(const std::uint32_t* set, std::uint32_t key) {
  const std::uint32_t words = *set / 2;
  if (*set % 2 == 0) return key / 32 < words && (set[1 + key / 32] >> (key % 32) & 1) != 0;
  for (std::uint32_t left = words; left > 1; left -= left / 2)
    set += set[1 + left / 2] <= key ? left / 2 : 0;
  return set[1] == key;
}

/// The arrays of a `FlatForest`, on the host or on a device.
template <class Key>
struct ForestView {
  const FlatTree* trees;
  const FlatNode<Key>* nodes;
  const Channel* channels;
  const std::uint32_t* sets;
  const void* values;  ///< Of the type of the scores.
  const std::int32_t* leaf_numbers;
  const FlatLinearLeaf* linear_leaves;  ///< For every leaf and one more, or null.
  const FlatLinearTerm* linear_terms;
  std::int32_t channel_count;
  std::int32_t first_category_channel;

  [[nodiscard]] HASTEN_SHARED bool has_categories() const {
    return first_category_channel < channel_count;
  }

  template <bool Categories = true>
  [[nodiscard]] HASTEN_SHARED bool goes_right(FlatNode<Key> node, Key key) const {
    if (Categories && static_cast<std::int32_t>(node.channel) >= first_category_channel)
      return key == missing_key<Key> ||
             set_contains(sets + node.bound, static_cast<std::uint32_t>(key));
    return key > node.bound;
  }

  /// Takes `Lanes` walks from their nodes to leaves, side by side and without branches, so that
  /// their loads overlap. key_in(lane, channel) reads a walk's row.
  template <bool Categories, int Lanes, class KeyIn>
  HASTEN_SHARED void descend(const FlatNode<Key>* (&at)[Lanes], int depth,
                             const KeyIn& key_in) const {
    // To ask whether all have arrived costs half a step, so the first steps are taken blindly.
    constexpr int blind_steps = 8;
    for (int steps = blind_steps; depth > 0; steps = 2) {
      for (; steps > 0 && depth > 0; --steps, --depth) {
        HASTEN_UNROLL_SHARED for (int lane = 0; lane < Lanes; ++lane) {
          const FlatNode<Key> node = *at[lane];
          at[lane] +=
              std::size_t{node.offset} + goes_right<Categories>(node, key_in(lane, node.channel));
        }
      }
      if (depth == 0) return;
      unsigned on_the_way = 0;
      HASTEN_UNROLL_SHARED for (int lane = 0; lane < Lanes; ++lane) on_the_way |= at[lane]->offset;
      if (on_the_way == 0) return;
    }
  }

  template <int Lanes, class KeyIn>
  HASTEN_SHARED void descend_as_needed(const FlatNode<Key>* (&at)[Lanes], int depth,
                                       const KeyIn& key_in) const {
    has_categories() ? descend<true>(at, depth, key_in) : descend<false>(at, depth, key_in);
  }

  /// What a leaf adds to the k-th of its tree's outputs.
  template <class T, class KeyIn>
  HASTEN_SHARED T leaf_score(const FlatTree& tree, Index leaf, Index k, const KeyIn& key_in) const {
    const T value = static_cast<const T*>(
        values)[tree.first_value + leaf * tree.leaf_stride + k * tree.output_stride];
    if constexpr (sizeof(T) == 8) {
      if (linear_leaves != nullptr && tree.width == 1)
        return linear_score(linear_leaves + tree.first_leaf + leaf, value, key_in);
    }
    return value;
  }

 private:
  template <class T, class KeyIn>
  HASTEN_SHARED T linear_score(const FlatLinearLeaf* leaf, T if_missing,
                               const KeyIn& key_in) const {
    using Stored = std::conditional_t<sizeof(Key) == 4, float, T>;
    auto score = bits_as<T>(leaf->constant_bits);
    for (Index i = leaf[0].first_term; i < leaf[1].first_term; ++i) {
      const Key key = key_in(linear_terms[i].channel);
      if (key == missing_key<Key>) return if_missing;
      score += bits_as<T>(linear_terms[i].coefficient_bits) * T(bits_as<Stored>(bits_of_key(key)));
    }
    return score;
  }
};

/// Narrow keys are those of float32 values, and wide ones those of float64 values.
template <class Key>
struct FlatForest {
  FlatForest(Rules rules, std::span<const Tree> source);

  [[nodiscard]] ForestView<Key> view() const;
  /// About those of a row's walks through the trees.
  [[nodiscard]] Index steps(Range chosen) const {
    return steps_before[chosen.end()] - steps_before[chosen.first];
  }
  /// The place of a feature in `features`, or -1.
  [[nodiscard]] std::int32_t slot_of(std::int32_t feature) const {
    if (slots_.empty()) return sorted_slot_of(feature);
    return slots_[std::min<std::size_t>(feature, slots_.size() - 1)];
  }

  bool fits = true;  ///< If not, the trees are too large for narrow nodes, and the rest is unset.
  bool is_one_sum = true;  ///< Every tree adds a constant to the first output.
  std::vector<FlatTree> trees;
  std::vector<FlatNode<Key>> nodes;
  std::vector<Channel> channels;
  std::int32_t first_category_channel = 0;
  std::vector<std::uint32_t> sets;
  /// One of these has the leaves' values, and then `few_leaves` zeros.
  std::vector<float> float_values;
  std::vector<double> double_values;
  std::vector<std::int32_t> leaf_numbers;
  std::vector<FlatLinearLeaf> linear_leaves;
  std::vector<FlatLinearTerm> linear_terms;
  std::vector<std::int32_t> features;  ///< Those that the trees read, in rising order.
  std::vector<Index> steps_before;     ///< For each tree, and one more.

 private:
  [[nodiscard]] std::int32_t sorted_slot_of(std::int32_t feature) const;

  /// For each feature up to the last that is read, and one more; or none, if they are too many.
  std::vector<std::int32_t> slots_;
};

/// The places in `tree.nodes` of the flat nodes, which go level by level.
std::vector<std::int32_t> flat_order(const Tree& tree);
/// For each node that is a leaf, its place in `leaf_vectors` or `linear_leaves`.
std::vector<Index> leaf_rows(const Tree& tree);

inline double leaf_value(const Tree& tree, std::int32_t node, Index row, Index k) {
  return tree.weight *
         (tree.width > 1 ? tree.leaf_vectors[row * tree.width + k] : tree.nodes[node].value);
}

/// Calls visit(forest) with the forest of the narrowest keys that are exact for features of that
/// type. make<Key>() gives a forest.
template <class Make, class Visit>
void with_narrowest(bool reads_float32, const Make& make, const Visit& visit) {
  if (reads_float32) {
    const FlatForest<std::uint32_t>& narrow = make.template operator()<std::uint32_t>();
    if (narrow.fits) return visit(narrow);
  }
  visit(make.template operator()<std::uint64_t>());
}

template <class Visit>
void with_flat_forest(const Ensemble& model, DType dtype, const Visit& visit) {
  const auto kept = [&]<class Key>() -> const FlatForest<Key>& {
    return layouts_of(model).get(sizeof(Key) == 4 ? Layout::narrow_nodes : Layout::wide_nodes,
                                 [&] { return FlatForest<Key>(model.rules(), model.trees()); });
  };
  with_narrowest(model.input().rounds_to_float32 || dtype == DType::float32, kept, visit);
}

/// For trees that are used once.
template <class Visit>
void with_flat_forest(Rules rules, std::span<const Tree> trees, const Visit& visit) {
  with_narrowest(
      rules == Rules::xgboost, [&]<class Key>() { return FlatForest<Key>(rules, trees); }, visit);
}

}  // namespace hasten
