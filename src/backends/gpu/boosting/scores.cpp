#include "backends/gpu/boosting/scores.hpp"

#include "backends/gpu/trees/forest.hpp"

namespace hasten::gpu {
namespace {

Array<char> upload_part(Queue& queue, LabelledBlocks blocks, Doubles LabelledRows::* part,
                        Rules rules, Index columns = 1) {
  const Buffer<char> bytes = joined(queue.context(), blocks, part, score_type(rules), columns);
  Array<char> device(queue, bytes.size());
  queue.upload(bytes.data(), device.data(), bytes.size());
  return device;
}

std::vector<Index> query_starts(LabelledBlocks blocks) {
  std::vector<Index> starts{0};
  for (const Range query : queries_of(blocks)) starts.push_back(query.end());
  return starts;
}

void fix_scores(Queue& queue, const float* scores, Index rows, float scale, std::int64_t* sums) {
  for_each(queue, rows, [=] HASTEN_KERNEL(Index row) { sums[row] = to_fixed(scores[row], scale); });
}

}  // namespace

DeviceScores::DeviceScores(Queue& queue, LabelledBlocks blocks,
                           const BoostingParameters& parameters, bool keeps_rows)
    : queue_(queue),
      blocks_(blocks),
      parameters_(parameters),
      rows_(local_rows(blocks)),
      table_(queue, parameters.rules, rows_, parameters.objective.outputs),
      labels_(upload_part(queue, blocks, &LabelledRows::labels, parameters.rules,
                          parameters.objective.labels_per_row())),
      weights_(upload_part(queue, blocks, &LabelledRows::weights, parameters.rules)),
      queries_(queue, query_starts(blocks)),
      keeps_rows_(keeps_rows) {}

Index DeviceScores::bytes_needed(LabelledBlocks blocks, const BoostingParameters& parameters) {
  const Objective& objective = parameters.objective;
  const Index values =
      objective.outputs + objective.labels_per_row() + (is_weighted(blocks) ? 1 : 0);
  const Index sums = parameters.dropout.drops() ? objective.outputs : 0;
  return local_rows(blocks) * (size_of(score_type(parameters.rules)) * values + 8 * sums);
}

void DeviceScores::reset(Doubles intercepts) {
  Index first = 0;
  for (const LabelledRows& block : blocks_) {
    table_.reset({first, block.X.rows()}, intercepts, block.margins);
    first += block.X.rows();
  }
}

void DeviceScores::for_each_own_piece(const PieceVisitor& visit) {
  if (std::exchange(keeps_rows_, false) && !is_streamed(blocks_)) {
    // Half of what is free stays so, for the metrics and the sets that follow.
    Index bytes = 0;
    for (const LabelledRows& block : blocks_) bytes += bytes_as_pieces(block.X, parameters_.rules);
    if (queue_.has_room(2 * bytes))
      for_each_piece(queue_, blocks_, parameters_.rules,
                     [&](const Piece& piece) { kept_.push_back(piece); });
  }
  if (kept_.empty()) return for_each_piece(queue_, blocks_, parameters_.rules, visit);
  for (const Piece& piece : kept_) visit(piece);
}

void DeviceScores::add_trees(std::span<const Tree> trees) {
  if (trees.empty()) return;
  const Rules rules = parameters_.rules;
  with_flat_forest(rules, trees, [&]<class Key>(const FlatForest<Key>& flat) {
    const Forest<Key> forest(queue_, rules, InputRules{rules == Rules::xgboost}, flat);
    for_each_own_piece([&](const Piece& piece) {
      forest.add_leaves(piece, {0, std::ssize(trees)}, table_.from_row(piece.first_row), rows_);
    });
  });
}

void DeviceScores::start_sums(std::span<const float> scales) {
  scales_.assign(scales.begin(), scales.end());
  if (sums_.size() == 0) sums_ = {queue_, rows_ * std::ssize(scales)};
  for (Index k = 0; k < std::ssize(scales); ++k)
    fix_scores(queue_, view<float>().scores + k * rows_, rows_, scales[k],
               sums_.data() + k * rows_);
}

void DeviceScores::reweigh(std::span<const Tree> trees, std::span<const Reweighing> weights) {
  if (trees.empty()) return;
  std::vector<float> own_units;
  for (const float scale : scales_) own_units.push_back(1 / scale);
  const Array<float> units(queue_, own_units);
  with_flat_forest(Rules::xgboost, trees, [&]<class Key>(const FlatForest<Key>& flat) {
    const Forest<Key> forest(queue_, Rules::xgboost, InputRules{true}, flat);
    const Array<LeafChange> changes(queue_, leaf_changes(flat, weights, scales_));
    for_each_own_piece([&](const Piece& piece) {
      forest.change_sums(piece, {changes.data(), units.data(), sums_.data() + piece.first_row,
                                 view<float>().scores + piece.first_row, rows_});
    });
  });
}

}  // namespace hasten::gpu
