#pragma once

#include "algorithms/blocks.hpp"

namespace hasten::algorithms {

/// Centres that are the running means of the rows that they have been given, in host memory.
class MovingCenters : public Interface {
 public:
  /// Writes each row's nearest centre to the backend's memory, and returns the inertia.
  virtual double label(const Table& X, Doubles weights, std::int32_t* labels) = 0;
  /// Gives each row, which is contiguous, to its nearest centre, and adds its weight to that one's
  /// count. Returns the inertia before the move.
  virtual double absorb(const Table& batch, Doubles weights, std::span<double> counts) = 0;
  /// Moves clusters to rows of the last batch, which must still be there.
  virtual void replace(std::span<const Index> clusters, std::span<const Index> rows) = 0;
  /// The sum of the squared shifts since the last call, of which the first only marks a start.
  virtual double shift() = 0;
  /// Leaves the centres where they came from. Nothing else may then be called.
  virtual void finish() = 0;
};

/// `room` begins with the centres, and is as `MiniBatchModel` describes.
std::unique_ptr<MovingCenters> moving_centers(Backend& backend, const Table& X, Index clusters,
                                              std::span<double> room, bool is_whole_fit);

}  // namespace hasten::algorithms
