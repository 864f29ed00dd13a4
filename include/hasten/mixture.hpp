// Gaussian mixtures by expectation-maximisation, with scikit-learn's draws and stopping rule. The
// arithmetic is float64 whatever the type of X, which is dense and on one rank.
#pragma once

#include <limits>

#include "hasten/kmeans.hpp"

namespace hasten {

/// With k components and d columns, the covariances and their factors are k matrices of d × d, one
/// below the other; one of d × d; k × d; or k × 1.
enum class CovarianceType : std::uint8_t { full, tied, diagonal, spherical };

/// A model in host memory. A precision matrix is its factor times that factor's transpose.
struct MixtureView {
  CovarianceType type = CovarianceType::full;
  Doubles weights{};
  DenseView means{};
  DenseView factors{};
};

struct Mixture {
  std::vector<double> weights;
  Matrix means;
  Matrix covariances;
  Matrix factors;  ///< Upper triangular, where they are square.
};

/// Where the rows' first shares in the components come from. The last two give each component one
/// row.
enum class MixtureInit : std::uint8_t { kmeans, random, random_rows, plus_plus };

struct MixtureEvent {
  enum class Kind : std::uint8_t {
    began,      ///< The run of that number.
    clustered,  ///< k-means has filled that number of clusters.
    iterated,   ///< The value is the change in the lower bound.
    converged,  ///< The value is the lower bound, as for the next.
    stopped,
  };
  Kind kind = Kind::began;
  Index number = 0;
  double value = 0;
};

struct MixtureParameters {
  Index components = 1;
  /// The type, and those parts of the first model that are not left to `init`.
  MixtureView start{};
  MixtureInit init = MixtureInit::kmeans;
  Index runs = 1;
  Index max_iterations = 100;
  double tolerance = 1e-3;
  double regularization = 1e-6;  ///< Added to every variance.
  /// For a warm start, the last lower bound of the fit before.
  double earlier_bound = -std::numeric_limits<double>::infinity();
  std::function<void(const MixtureEvent&)> observer{};
  FarthestPicker pick_farthest{};  ///< For k-means.
};

struct MixtureResult {
  /// After no iteration from given factors, it has no covariances.
  Mixture model;
  /// For each iteration, the mean log density of the rows before it.
  std::vector<double> lower_bounds;
  bool converged = false;
};

/// The best of the runs. Throws `SingularCovariance`.
MixtureResult fit_mixture(const Context& context, const Table& X,
                          const MixtureParameters& parameters, RandomState& random);

// These throw `NonFiniteInput`.

/// `out` is one column.
void mixture_log_densities(const Context& context, const MixtureView& model, const Table& X,
                           const MutableDenseView& out);
/// `out` has a column for each component.
void mixture_probabilities(const Context& context, const MixtureView& model, const Table& X,
                           const MutableDenseView& out);
/// The first component of the highest probability.
void mixture_labels(const Context& context, const MixtureView& model, const Table& X,
                    const LabelsView& out);

}  // namespace hasten
