// A row's share in a component is its posterior probability. Kernels work out the shares for a few
// rows at a time and use them at once, so those of all rows are never held together.
#pragma once

#include <vector>

#include "hasten/mixture.hpp"
#include "kernels/interface.hpp"

namespace hasten {

/// A row's score for component k is offsets[k] + slopes[k] × a square. By type, that is of
///   full       (x - mean k) factor k
///   tied       (x - origin) factor - mean k, so the means have been mapped likewise
///   diagonal   (x - mean k) × factor k, column by column
///   spherical  x - mean k
struct Gaussians {
  CovarianceType type = CovarianceType::full;
  Matrix means;
  DenseView factors;  ///< Row-major; float64 unless the type is full.
  std::vector<double> origin;
  std::vector<double> offsets;  ///< They may be minus infinity.
  std::vector<double> slopes;

  [[nodiscard]] Index count() const { return means.rows(); }
};

/// What to sum for each component.
struct SumsPlan {
  CovarianceType type = CovarianceType::full;
  Matrix origins;
  /// A share up to this may be left out of all sums but that of the shares.
  std::vector<double> floors;
};

struct MixtureSums {
  std::vector<double> shares;
  Matrix gaps;  ///< Of share × (x - origin).
  /// Of share × (x - origin)²: for `full` the outer products, of which only the lower triangles
  /// count; for `tied` nothing; else column by column.
  Matrix squares;
  double log_density = 0;

  MixtureSums(CovarianceType type, Index count, Index columns)
      : shares(count),
        gaps(count, columns),
        squares(
            type == CovarianceType::tied ? 0 : count * (type == CovarianceType::full ? columns : 1),
            columns) {}
};

/// In host memory: each row's only component, or else its share in each.
struct GivenShares {
  std::span<const std::int32_t> labels{};
  DenseView values{};
};

/// One of them has a place.
struct MixtureOutput {
  MutableDenseView log_densities{};
  MutableDenseView shares{};
  std::int32_t* labels = nullptr;
};

/// In a fit, smaller shares would only make slow denormal products.
inline constexpr double least_log_share = -200;
/// Shares that are handed out go down to about the least normal number.
inline constexpr double least_log_output = -700;

class MixtureKernels : public Interface {
 public:
  /// NaN and infinity in X show in the log density.
  virtual MixtureSums sums(const DenseView& X, const Gaussians& gaussians,
                           const SumsPlan& plan) = 0;
  virtual MixtureSums sums(const DenseView& X, const GivenShares& shares, const SumsPlan& plan) = 0;
  /// Returns whether every row had a finite highest score.
  virtual bool predict(const DenseView& X, const Gaussians& gaussians,
                       const MixtureOutput& out) = 0;
};

}  // namespace hasten
