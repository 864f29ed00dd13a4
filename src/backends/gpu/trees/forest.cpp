#include "backends/gpu/trees/forest.hpp"

namespace hasten::gpu {
namespace {

/// What a step down a tree costs, in multiplications.
constexpr Index step_cost = 64;

/// Adds each leaf's scores to its row's. The sum of one output at a time stays in a register.
template <class T>
struct AddScores {
  T* scores;
  Index stride;
  Index output = -1;
  T sum = 0.0F;

  template <class Key, class KeyIn>
  HASTEN_DEVICE void reach(const ForestView<Key>& forest, Index t, Index leaf, Index row,
                           const KeyIn& key_in) {
    const FlatTree tree = forest.trees[t];
    for (int k = 0; k < tree.width; ++k) {
      if (output != tree.output + k) {
        end(row);
        output = tree.output + k;
        sum = scores[output * stride + row];
      }
      sum += forest.template leaf_score<T>(tree, leaf, k, key_in);
    }
  }
  HASTEN_DEVICE void end(Index row) const {
    if (output >= 0) scores[output * stride + row] = sum;
  }
};

struct NumberLeaves {
  std::int32_t* leaves;
  Range trees;

  template <class Key, class KeyIn>
  HASTEN_DEVICE void reach(const ForestView<Key>& forest, Index t, Index leaf, Index row,
                           const KeyIn& /*key_in*/) const {
    leaves[row * trees.count + t - trees.first] =
        forest.leaf_numbers[forest.trees[t].first_leaf + leaf];
  }
  HASTEN_DEVICE void end(Index /*row*/) const {}
};

/// The trees come output after output.
struct ChangeSums {
  SumChanges changes;
  Index output = -1;
  LeafChange total{};

  template <class Key, class KeyIn>
  HASTEN_DEVICE void reach(const ForestView<Key>& forest, Index t, Index leaf, Index row,
                           const KeyIn& /*key_in*/) {
    const FlatTree& tree = forest.trees[t];
    if (output != tree.output) {
      end(row);
      output = tree.output;
      total = {};
    }
    const LeafChange change = changes.leaves[tree.first_value + leaf];
    total = {total.kept + change.kept, total.shown + change.shown};
  }
  HASTEN_DEVICE void end(Index row) const {
    if (output < 0) return;
    const Index place = output * changes.stride + row;
    const std::int64_t sum = changes.sums[place];
    changes.scores[place] = static_cast<float>(sum + total.shown) * changes.units[output];
    changes.sums[place] = sum + total.kept;
  }
};

/// If the keys are `Kept`, each thread has a column of the group's memory for its row's. No two
/// lanes then share a bank, whichever channels they read.
template <class Key, class Sink, bool Kept, bool Categories>
struct Walks {
  static constexpr int together = 4;

  Walk<Key> walk;
  Range rows;
  Range trees;
  Sink sink;

  HASTEN_DEVICE void operator()(Item item, std::uint32_t* words) const {
    const Index place = item.group() * item.size() + item.local();
    if (place >= rows.count) return;
    const Index row = rows.first + place;
    const ForestView<Key>& forest = walk.forest;
    Key* keys = reinterpret_cast<Key*>(words) + item.local();
    const int threads = item.size();
    for (int channel = 0; Kept && channel < forest.channel_count; ++channel)
      keys[channel * threads] = walk.key(row, channel);
    const auto key_in = [&](int channel) {
      return Kept ? keys[channel * threads] : walk.key(row, channel);
    };
    Sink own = sink;
    const Index end = trees.first + trees.count;
    for (Index first = trees.first; first < end; first += together) {
      const FlatNode<Key>* at[together];
      int depth = 0;
      HASTEN_UNROLL for (int lane = 0; lane < together; ++lane) {
        const FlatTree& tree = forest.trees[at_most(first + lane, end - 1)];
        at[lane] = forest.nodes + tree.first_node;
        depth = at_least(depth, tree.depth);
      }
      forest.template descend<Categories>(at, depth,
                                          [&](int, int channel) { return key_in(channel); });
      HASTEN_UNROLL for (int lane = 0; lane < together; ++lane) {
        if (first + lane < end) own.reach(forest, first + lane, at[lane]->bound, row, key_in);
      }
    }
    own.end(row);
  }
};

template <class Key, class Sink>
void run_walks(Queue& queue, const Walk<Key>& walk, Range trees, Index steps, const Sink& sink) {
  // Several groups must fit a unit, and leave room for the nodes in its cache.
  const int room = std::min(queue.stream().capabilities().local_bytes, 48 << 10);
  const Index row_bytes = walk.forest.channel_count * Index{sizeof(Key)};
  int threads = group_size;
  while (threads > 64 && threads * row_bytes > room) threads /= 2;
  const bool kept = threads * row_bytes <= room && walk.forest.channel_count <= steps;
  if (!kept) threads = group_size;
  queue.in_batches(walk.rows.count, step_cost * steps, threads, [&](Range rows) {
    const Shape shape{ceil_div(rows.count, threads), threads,
                      static_cast<int>(kept ? threads * row_bytes : sizeof(Key))};
    if (!kept)
      launch(queue.stream(), shape, Walks<Key, Sink, false, true>{walk, rows, trees, sink});
    else if (walk.forest.has_categories())
      launch(queue.stream(), shape, Walks<Key, Sink, true, true>{walk, rows, trees, sink});
    else
      launch(queue.stream(), shape, Walks<Key, Sink, true, false>{walk, rows, trees, sink});
  });
}

}  // namespace

template <class Key>
template <class T>
const T* Forest<Key>::upload(const std::vector<T>& values) {
  const Array<char>& array = arrays_.emplace_back(queue_, std::ssize(values) * Index{sizeof(T)});
  queue_.upload(values.data(), array.data(), array.size());
  return reinterpret_cast<const T*>(array.data());
}

template <class Key>
Forest<Key>::Forest(Queue& queue, Rules rules, const InputRules& input, const FlatForest<Key>& flat)
    : queue_(queue), rules_(rules), input_(input), flat_(flat), view_(flat.view()) {
  view_.trees = upload(flat.trees);
  view_.nodes = upload(flat.nodes);
  view_.channels = upload(flat.channels);
  view_.sets = upload(flat.sets);
  view_.values = rules == Rules::xgboost ? static_cast<const void*>(upload(flat.float_values))
                                         : upload(flat.double_values);
  view_.leaf_numbers = upload(flat.leaf_numbers);
  view_.linear_leaves = upload(flat.linear_leaves);
  view_.linear_terms = upload(flat.linear_terms);
}

template <class Key>
Walk<Key> Forest<Key>::walk(const Piece& piece) const {
  const KeyRules rules{input_.flushes_tiny && piece.rows.offsets == nullptr,
                       input_.truncates_categories};
  return {view_, piece.rows, rules, input_.rounds_to_float32, input_.absent_is_zero};
}

template <class Key>
void Forest<Key>::add_leaves(const Piece& piece, Range trees, void* scores, Index stride) const {
  with_scores(queue_, rules_, [&]<class T, class Real>() {
    run_walks(queue_, walk(piece), trees, flat_.steps(trees),
              AddScores<T>{static_cast<T*>(scores), stride});
  });
}

template <class Key>
void Forest<Key>::find_leaves(const Piece& piece, Range trees, std::int32_t* leaves) const {
  run_walks(queue_, walk(piece), trees, flat_.steps(trees), NumberLeaves{leaves, trees});
}

template <class Key>
void Forest<Key>::change_sums(const Piece& piece, const SumChanges& changes) const {
  const Range trees{0, std::ssize(flat_.trees)};
  run_walks(queue_, walk(piece), trees, flat_.steps(trees), ChangeSums{changes});
}

template class Forest<std::uint32_t>;
template class Forest<std::uint64_t>;

}  // namespace hasten::gpu
