// Drivers accumulate over the local blocks, merge across ranks, and update.
#pragma once

#include <ranges>

#include "core/blocks.hpp"
#include "hasten/blocks.hpp"
#include "hasten/matrix.hpp"
#include "kernels/workspace.hpp"

namespace hasten::algorithms {

// Here a block's X and targets are in the backend's memory, once it is loaded.

inline Block loaded(const Block& block) { return block.fetch ? block.fetch() : block; }

/// One pass over the data. Each block lasts until the next is reached.
inline auto pass_over(Blocks blocks) { return std::views::transform(Blocks::span(blocks), loaded); }

/// Whether the rows are in memory, in one block.
inline bool is_whole(const Context& context, Blocks blocks) {
  return blocks.size() == 1 && !is_streamed(blocks) && context.communicator->size() == 1;
}

/// The number of each block's first row, among those of all ranks.
std::vector<Index> first_rows(const Context& context, Blocks blocks);

/// The rows of all blocks on all ranks.
double total_rows(const Context& context, Blocks blocks);

double weight_of(const Block& block);
double total_weight(const Context& context, Blocks blocks);

/// Blocks that `view` makes of the given ones, whether loaded or not. It reads no values.
std::vector<Block> viewed(Blocks blocks, const std::function<Block(Block)>& view);

/// Blocks that are made afresh in each pass, from the loaded ones and their numbers. They have the
/// same rows, type and format, `columns` columns and no targets.
std::vector<Block> derived(Blocks blocks, Index columns,
                           const std::function<Block(Index, const Block&)>& make);

/// Blocks whose tables are the targets.
std::vector<Block> targets_of(Blocks blocks);

/// The rows to take at a time, for a workspace of `width` values a row.
Chunks workspace_chunks(const Backend& backend, Index rows, Index width);

/// A view in the backend's memory, on the host.
Matrix read_all(Backend& backend, const DenseView& X);

/// The given rows of X, dense, on the host.
Matrix read_rows(Backend& backend, const Table& X, std::span<const Index> rows);

}  // namespace hasten::algorithms
