#include "algorithms/blocks.hpp"

#include <numeric>

#include "collective/collective.hpp"
#include "core/linalg.hpp"
#include "core/sparse.hpp"

namespace hasten::algorithms {

std::vector<Index> first_rows(const Context& context, Blocks blocks) {
  std::vector<Range> runs;
  for (const Block& block : blocks) runs.push_back({block.first_row, block.X.rows()});
  return place_runs(context, std::move(runs));
}

double total_rows(const Context& context, Blocks blocks) {
  return sum_over_ranks(context, static_cast<double>(local_rows(blocks)));
}

double weight_of(const Block& block) {
  if (block.fetch) return block.total_weight ? *block.total_weight : weight_of(block.fetch());
  return block.weights.empty() ? static_cast<double>(block.X.rows()) : sum(block.weights);
}

double total_weight(const Context& context, Blocks blocks) {
  double total = 0;
  for (const Block& block : blocks) total += weight_of(block);
  return sum_over_ranks(context, total);
}

std::vector<Block> viewed(Blocks blocks, const std::function<Block(Block)>& view) {
  std::vector<Block> views;
  for (const Block& block : blocks) {
    Block& made = views.emplace_back(view(block));
    if (block.fetch) made.fetch = [view, &block] { return view(block.fetch()); };
  }
  return views;
}

std::vector<Block> derived(Blocks blocks, Index columns,
                           const std::function<Block(Index, const Block&)>& make) {
  std::vector<Block> made;
  for (Index b = 0; b < std::ssize(blocks); ++b) {
    const Table& X = blocks[b].X;
    made.push_back({.X = hollow_like(X, X.rows(), columns),
                    .fetch = [=] { return make(b, loaded(blocks[b])); }});
  }
  return made;
}

std::vector<Block> targets_of(Blocks blocks) {
  return viewed(blocks, [](const Block& block) { return Block{block.targets, block.weights}; });
}

Chunks workspace_chunks(const Backend& backend, Index rows, Index width) {
  const Index values = backend.context.device.is_host() ? Index{1} << 21 : Index{1} << 25;
  return {rows, std::clamp<Index>(values / width, 1, std::max<Index>(rows, 1))};
}

Matrix read_rows(Backend& backend, const Table& X, std::span<const Index> rows) {
  const Index count = std::ssize(rows);
  if (!X.is_sparse()) {
    const Workspace gathered(backend, count, X.columns(), X.dtype());
    backend.memory->gather_rows(X.dense(), rows, gathered.view());
    return gathered.read();
  }
  Matrix result(count, X.columns());
  for (Index i = 0; i < count; ++i) {
    for_each_entry(X.sparse(), rows[i], [&](Index j, double value) { result(i, j) = value; });
  }
  return result;
}

Matrix read_all(Backend& backend, const DenseView& X) {
  if (X.device.is_host()) return Matrix(X);
  const bool by_columns = X.columns < X.rows;
  std::vector<Index> lines(by_columns ? X.columns : X.rows);
  std::iota(lines.begin(), lines.end(), 0);
  return by_columns ? transposed(read_rows(backend, X.transposed(), lines))
                    : read_rows(backend, X, lines);
}

}  // namespace hasten::algorithms
