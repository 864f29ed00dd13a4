// Kernels for HDBSCAN and t-SNE. Points are in the backend's memory, and all else in the host's.
#pragma once

#include "core/buffer.hpp"
#include "hasten/tsne.hpp"
#include "kernels/manifold/student.hpp"
#include "kernels/neighbors.hpp"

namespace hasten {

struct Edge {
  std::int32_t from;
  std::int32_t to;
  double length;  ///< Or whatever else it weighs.
};

/// A bridge joins rows of two components. It weighs the most of their floors and of their reduced
/// distance.
struct BridgeJob {
  std::span<const std::int32_t> components;
  Doubles floors;
  Doubles limits;  ///< No heavier bridge is wanted of a row; none at all if this is negative.
  double slack;    ///< Nor one that is heavier than the row's lightest by more than this factor.
  Index most;      ///< Nor more than so many: the lightest, and then those to the lowest rows.
};

struct Affinities::Lists {
  /// Lists of neighbours are filled up to a multiple of this, with affinities of zero.
  static constexpr Index multiple = 16;

  Index rows = 0;
  Buffer<Index> offsets{};
  Buffer<std::int32_t> neighbors{};  ///< Empty if each row lists all rows in turn.
  Buffer<float> values{};
  double mean_sigma = 0;

  [[nodiscard]] bool is_dense() const { return neighbors.size() == 0; }
};

/// The places of an embedding, with their gains and their last moves.
class Descent : public Interface {
 public:
  /// If it `measures`, it returns the divergence and the gradient's norm.
  virtual DescentState step(const StepRule& rule, bool measures) = 0;
  /// Laid out as the start was.
  virtual std::vector<float> places() = 0;
};

class ManifoldKernels : public Interface {
 public:
  /// With reduced distances for lengths, in an order that the job alone decides.
  virtual std::vector<Edge> bridges(const PointSet& points, const BridgeJob& job) = 0;

  using RowVisit = std::function<void(Index row, Index group, std::span<double> reduced)>;
  /// Visits each row with its distances to all of its group, on several threads at once. Group g
  /// has the rows from offsets[g] to offsets[g + 1].
  virtual void measure_groups(const PointSet& points, std::span<const Index> offsets,
                              const RowVisit& visit) = 0;

  /// `start` has `place_stride(dimensions)` values for each row, of which the spare ones are zero.
  /// The affinities must outlast the descent.
  virtual std::unique_ptr<Descent> descent(const Affinities::Lists& affinities,
                                           std::span<const float> start, int dimensions,
                                           float angle) = 0;
};

}  // namespace hasten
