#include "backends/gpu/boosting/sorted_groups.hpp"

namespace hasten::gpu {
namespace {

template <class Key>
struct Filling {
  Key* keys;
  std::uint32_t* rows;  ///< Null without weights.
  const std::int64_t* weights;

  HASTEN_DEVICE void put(Index place, Key key, Index row) const {
    if (rows != nullptr) {
      rows[place] = static_cast<std::uint32_t>(row);
      if (weights[row] == 0 && key != missing_key<Key>) key = weightless_key<Key>;
    }
    keys[place] = key;
  }
};

template <class Key>
void add_dense(Queue& queue, const Filling<Key> filling, const DeviceRows X, Index first_row,
               Index all_rows) {
  // Eight float32 are the least that is worth reading of a row.
  constexpr int run = 8;
  for_each(queue, X.count * ceil_div(X.columns, run), [=] HASTEN_KERNEL(Index i) {
    const Index row = i % X.count;
    const Index first = i / X.count * run;
    Key keys[run];
    for (int j = 0; j < run; ++j)
      keys[j] = X.dense_key<Key>(row, at_most(first + j, X.columns - 1));
    for (int j = 0; j < run; ++j) {
      if (first + j < X.columns)
        filling.put((first + j) * all_rows + first_row + row, keys[j], first_row + row);
    }
  });
}

template <class Key>
void add_sparse(Queue& queue, const Filling<Key> filling, const DeviceRows X, Index first_row,
                Range columns, const Index* starts, int* filled) {
  for_each(queue, X.stored, [=] HASTEN_KERNEL(Index e) {
    const Index j = X.indices[e] - columns.first;
    if (j < 0 || j >= columns.count) return;
    const Index row = first_not<Index>(0, X.count, [&](Index i) { return X.offsets[i + 1] <= e; });
    filling.put(starts[j] + atomic_add(filled + j, 1), X.key_at<Key>(e), first_row + row);
  });
}

template <class Key>
std::unique_ptr<SortedGroups> sorted(Queue& queue, LabelledBlocks blocks, Range columns,
                                     Rules rules, double scale) {
  Segments segments = Segments::of_sizes(queue, column_sizes(queue.context(), blocks, columns));
  const Array<std::int64_t> weights = fixed_weights(queue, blocks, scale, DType::float64);
  Array<Key> keys(queue, segments.items());
  const Array<std::uint32_t> rows(queue, weights.size() > 0 ? segments.items() : 0);
  const Filling<Key> filling{keys.data(), rows.data(), weights.data()};
  if (blocks[0].X.is_sparse()) {
    const Array<int> filled(queue, columns.count);
    filled.fill_bytes(0);
    for_each_piece(queue, blocks, rules, [&](const Piece& piece) {
      add_sparse(queue, filling, piece.rows, piece.first_row, columns, segments.device_starts(),
                 filled.data());
    });
  } else {
    std::vector<LabelledRows> narrowed;
    for (const LabelledRows& block : blocks) {
      narrowed.push_back({.X = block.X, .fetch = [&block, columns] {
                            return block.values().dense().slice_columns(columns.first,
                                                                        columns.count);
                          }});
    }
    for_each_piece(queue, narrowed, rules, [&](const Piece& piece) {
      add_dense(queue, filling, piece.rows, piece.first_row, local_rows(blocks));
    });
  }
  return sort_groups(queue, std::move(segments), std::move(keys), rows, weights,
                     local_rows(blocks));
}

}  // namespace

std::unique_ptr<SortedGroups> sort_columns(Queue& queue, LabelledBlocks blocks, Range columns,
                                           Rules rules, double weight_scale) {
  return (rules == Rules::xgboost ? sorted<std::uint32_t> : sorted<std::uint64_t>)(queue, blocks,
                                                                                   columns, rules,
                                                                                   weight_scale);
}

}  // namespace hasten::gpu
