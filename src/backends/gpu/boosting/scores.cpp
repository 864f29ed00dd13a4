#include "backends/gpu/boosting/scores.hpp"

#include "backends/gpu/trees/forest.hpp"

namespace hasten::gpu {
namespace {

Array<char> upload_part(Queue& queue, LabelledBlocks blocks, Doubles LabelledRows::* part,
                        Rules rules) {
  const Buffer<char> bytes = joined(queue.context(), blocks, part, score_type(rules));
  Array<char> device(queue, bytes.size());
  queue.upload(bytes.data(), device.data(), bytes.size());
  return device;
}

std::vector<Index> query_starts(LabelledBlocks blocks) {
  std::vector<Index> starts{0};
  for (const Range query : queries_of(blocks)) starts.push_back(query.end());
  return starts;
}

}  // namespace

DeviceScores::DeviceScores(Queue& queue, LabelledBlocks blocks,
                           const BoostingParameters& parameters, bool keeps_rows)
    : queue_(queue),
      blocks_(blocks),
      parameters_(parameters),
      rows_(rows_of(blocks)),
      table_(queue, parameters.rules, rows_, parameters.objective.outputs),
      labels_(upload_part(queue, blocks, &LabelledRows::labels, parameters.rules)),
      weights_(upload_part(queue, blocks, &LabelledRows::weights, parameters.rules)),
      queries_(queue, query_starts(blocks)),
      keeps_rows_(keeps_rows) {}

Index DeviceScores::bytes_needed(LabelledBlocks blocks, const BoostingParameters& parameters) {
  return rows_of(blocks) * size_of(score_type(parameters.rules)) *
         (parameters.objective.outputs + (is_weighted(blocks) ? 2 : 1));
}

void DeviceScores::reset(Doubles intercepts) {
  Index first = 0;
  for (const LabelledRows& block : blocks_) {
    table_.reset({first, block.X.rows()}, intercepts, block.margins);
    first += block.X.rows();
  }
}

void DeviceScores::add_trees(std::span<const Tree> trees) {
  if (trees.empty()) return;
  if (std::exchange(keeps_rows_, false) && !is_fetched(blocks_)) {
    // Half of what is free stays so, for the metrics and the sets that follow.
    Index bytes = 0;
    for (const LabelledRows& block : blocks_) bytes += bytes_as_pieces(block.X, parameters_.rules);
    if (queue_.has_room(2 * bytes))
      for_each_piece(queue_, blocks_, parameters_.rules,
                     [&](const Piece& piece) { kept_.push_back(piece); });
  }
  const Rules rules = parameters_.rules;
  with_flat_forest(rules, trees, [&]<class Key>(const FlatForest<Key>& flat) {
    const Forest<Key> forest(queue_, rules, InputRules{rules == Rules::xgboost}, flat);
    const auto add = [&](const Piece& piece) {
      forest.add_leaves(piece, {0, std::ssize(trees)}, table_.from_row(piece.first_row), rows_);
    };
    if (kept_.empty()) return for_each_piece(queue_, blocks_, rules, add);
    for (const Piece& piece : kept_) add(piece);
  });
}

}  // namespace hasten::gpu
