#pragma once

#include <functional>

#include "algorithms/blocks.hpp"

namespace hasten::algorithms {

/// The rows of every block on every rank, numbered in order. Each method is a collective step.
class GlobalRows {
 public:
  GlobalRows(Backend& backend, Blocks blocks);

  [[nodiscard]] Index size() const { return starts_.back(); }
  /// The number of the first row of a local block.
  [[nodiscard]] Index start(Index block) const { return starts_[first_block_ + block]; }

  [[nodiscard]] Matrix values(std::span<const Index> rows) const;
  [[nodiscard]] std::vector<double> weights(std::span<const Index> rows) const;

  /// For each fraction, the first row at which a running sum reaches that fraction of its total.
  /// `totals` has the sum within each local block, and find(block, target) searches there.
  [[nodiscard]] std::vector<Index> search(Doubles fractions, std::vector<double> totals,
                                          const std::function<Index(Index, double)>& find) const;

 private:
  Backend& backend_;
  Blocks blocks_;
  std::vector<Index> starts_;
  Index first_block_ = 0;
};

}  // namespace hasten::algorithms
