// Bounds that carry over from one iteration to the next, so that most rows are never read.
#pragma once

#include "backends/cpu/kmeans/clustering.hpp"
#include "backends/cpu/kmeans/nearest.hpp"

namespace hasten::cpu {

/// One thread's share of an iteration: the task's rows begin at `first` in the block.
struct Sweep {
  NearestCenters::Task task;
  Index first;
  std::int32_t* labels;      ///< Of the task's rows.
  std::vector<Move>* moves;  ///< Null on the first iteration, when there are no bounds or labels.
  int worker;

  void set_label(Index row, std::int32_t label) const {
    if (moves != nullptr && labels[row] != label) moves->push_back({first + row, labels[row]});
    labels[row] = label;
  }
};

class Bounds : public Interface {
 public:
  /// At least how far each centre has moved since the last iteration, in grid steps.
  virtual void set_drifts(std::span<const float> drifts) = 0;
  /// Leaves the moves in order of rows.
  virtual void relabel(const Sweep& sweep) = 0;
};

/// One number per row: how much nearer its centre is than any other (after Hamerly, 2010).
std::unique_ptr<Bounds> slack_bounds(const Machine& machine, Index rows);

/// A 16-bit bound per row and centre (after Elkan, 2003), for long rows. The grid's alignment
/// is 32.
std::unique_ptr<Bounds> center_bounds(const Machine& machine, Index rows, Index clusters);

}  // namespace hasten::cpu
