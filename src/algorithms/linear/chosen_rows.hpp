// Some of a table's rows. Consecutive ones are read where they are, and others are copied.
#pragma once

#include "algorithms/blocks.hpp"
#include "core/buffer.hpp"

namespace hasten::algorithms {

/// Room for a copy, in the backend's memory or for a sparse table in the host's.
class RowCopy {
 public:
  explicit RowCopy(Backend& backend) : backend_(backend) {}

  /// It lasts until the next call.
  Table take(const Table& X, std::span<const Index> rows);

 private:
  void* reserve(Index bytes);
  CsrView take_sparse(const CsrView& X, std::span<const Index> rows);

  Backend& backend_;
  std::shared_ptr<void> memory_;
  Index bytes_ = 0;
  Buffer<char> values_;
  Buffer<std::int32_t> indices_;
  std::vector<Index> offsets_;
};

/// Of an optional span.
std::vector<double> values_at(Doubles values, std::span<const Index> places);

/// The rows with their targets and weights, as blocks that are fetched a few megabytes at a time.
class ChosenRows : public Interface {
 public:
  /// `weights` has one for each of the block's rows, or none. It borrows everything.
  ChosenRows(Backend& backend, const Block& block, Doubles weights, std::span<const Index> rows);

  [[nodiscard]] Blocks blocks() const { return blocks_; }

 private:
  RowCopy X_;
  RowCopy targets_;
  std::vector<double> weights_;
  std::vector<Block> blocks_;
};

}  // namespace hasten::algorithms
