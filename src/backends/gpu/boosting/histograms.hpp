#pragma once

#include "backends/gpu/boosting/tree_state.hpp"

namespace hasten::gpu {

/// Sums the histograms of a step's builds. A group takes a share of a node's rows and of its
/// columns. With enough rows it sums them in local memory and adds the result to the histogram;
/// with few, or with bins that do not fit, it adds each row to the histogram itself.
class Histograms {
 public:
  Histograms(Queue& queue, const BinnedMatrix& matrix, Index rows);

  void build(const TreeState& state) const;

 private:
  Queue& queue_;
  const BinnedMatrix& matrix_;
  /// The fewest rows that are worth local memory.
  Index least_local_rows_;
  int sparse_tile_entries_ = 0;
};

}  // namespace hasten::gpu
