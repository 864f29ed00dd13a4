// However a backend filters, a row's label is that of the nearest centre in float64, the first
// among equals.
#pragma once

#include <memory>
#include <vector>

#include "hasten/matrix.hpp"
#include "kernels/interface.hpp"
#include "kernels/statistics.hpp"

namespace hasten {

/// A value that is known to within `margin`.
struct Estimate {
  double value = 0;
  double margin = 0;
};

/// k-means++ on one block. It keeps each row's potential: the row's weight times its squared
/// distance to the nearest seed.
class Seeding : public Interface {
 public:
  /// Adds a seed, and returns the total potential. `candidate` is the seed's row number in the last
  /// call of `estimate`, or -1 for the first seed.
  virtual double accept(Doubles seed, Index candidate) = 0;
  /// The total potential that each candidate would leave.
  virtual std::vector<Estimate> estimate(const Matrix& candidates) = 0;
  /// The same without a margin, for one of those candidates.
  virtual double exact(Doubles seed, Index candidate) = 0;
  /// The first row at which the running sum of the potentials reaches `target`, or the last row.
  virtual Index find(double target) = 0;
};

/// The rows of each cluster, summed.
struct ClusterSums {
  Matrix sums;  ///< Of weight × (row - origin).
  std::vector<double> weights;
};

/// The rows of one block and their labels, through the iterations and runs of one fit.
class Clustering : public Interface {
 public:
  virtual std::unique_ptr<Seeding> start_seeding() = 0;
  /// Forgets the labels.
  virtual void restart() = 0;
  /// Labels every row, and returns how many labels changed.
  virtual Index assign(const Matrix& centers) = 0;
  /// Adds the sums for the present labels. An empty cluster's weight is exactly zero.
  virtual void add_sums(ClusterSums& totals) = 0;
  virtual double inertia(const Matrix& centers) = 0;
  /// Both write one value per row, to host memory.
  virtual void read_squared_distances(const Matrix& centers, double* out) = 0;
  virtual void read_labels(std::int32_t* out) = 0;
};

/// What is known of the rows of all blocks before a fit. They are finite.
struct ClusteringSetup {
  Index clusters = 0;
  Doubles origin{};  ///< Empty for sparse data.
  std::span<const Moments> columns{};
};

class KMeansKernels : public Interface {
 public:
  virtual std::unique_ptr<Clustering> start(const Table& X, Doubles weights,
                                            const ClusteringSetup& setup) = 0;
  /// Both throw `NonFiniteInput`.
  virtual void nearest(const Table& X, const DenseView& centers, std::int32_t* labels) = 0;
  /// It writes the labels too, unless they are null.
  virtual double inertia(const Table& X, Doubles weights, const DenseView& centers,
                         std::int32_t* labels) = 0;
};

}  // namespace hasten
