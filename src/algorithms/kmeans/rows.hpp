#pragma once

#include <functional>

#include "algorithms/blocks.hpp"
#include "collective/collective.hpp"

namespace hasten::algorithms {

/// The rows of every block on every rank, by their numbers. The methods from `values` on
/// are collective steps.
class GlobalRows {
 public:
  GlobalRows(Backend& backend, Blocks blocks);

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index local_size() const { return places_.back(); }
  /// The number of the first row of a local block.
  [[nodiscard]] Index start(Index block) const { return starts_[block]; }
  /// How many local rows come before a block.
  [[nodiscard]] Index place(Index block) const { return places_[block]; }
  [[nodiscard]] Index number_at(Index place) const;

  [[nodiscard]] Matrix values(std::span<const Index> rows) const;
  [[nodiscard]] std::vector<double> weights(std::span<const Index> rows) const;
  /// From `local`, which has one for each local row.
  [[nodiscard]] std::vector<double> labels(std::span<const Index> rows,
                                           const std::int32_t* local) const;
  /// One for each row of all ranks, in order.
  [[nodiscard]] std::vector<double> joined(Doubles local) const;

  /// For each fraction, the first row at which a running sum reaches that fraction of its total.
  /// `totals` has the sum within each local block, and find(block, target) searches there.
  [[nodiscard]] std::vector<Index> search(Doubles fractions, std::vector<double> totals,
                                          const std::function<Index(Index, double)>& find) const;

 private:
  /// Calls visit(block, positions in `rows`, rows within the block) for those that hold any.
  using Visit = std::function<void(Index, std::span<const Index>, std::span<const Index>)>;
  void for_each_holder(std::span<const Index> rows, const Visit& visit) const;

  Backend& backend_;
  Blocks blocks_;
  std::vector<Index> starts_;
  std::vector<Index> places_{0};
  Index size_;
  Index first_block_ = 0;       ///< This rank's, among all in rank order.
  std::vector<Index> ordered_;  ///< All that have rows, in the order of those.
};

}  // namespace hasten::algorithms
