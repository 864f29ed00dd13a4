// t-SNE, in two steps: the affinities of the rows, and a descent on their places. Each runs on one
// rank.
#pragma once

#include <functional>
#include <memory>

#include "hasten/neighbors.hpp"

namespace hasten {

/// Joint probabilities: symmetric, with a sum of one.
class Affinities {
 public:
  /// Over each row's neighbours, of which every row has as many, none twice.
  Affinities(const Context& context, Index rows, std::span<const Index> neighbors,
             Doubles distances, double perplexity);
  /// Over all pairs. Precomputed distances must be dense and in host memory.
  Affinities(const Context& context, const PointSet& points, double perplexity);

  /// The width of a Gaussian whose precision is the mean of the rows'.
  [[nodiscard]] double mean_sigma() const;

  struct Lists;  // Internal.

 private:
  friend struct detail::Access;

  std::shared_ptr<const Lists> lists_;
};

/// How things stood before an iteration moved the rows.
struct DescentState {
  Index iteration = 0;
  double divergence = 0;
  double gradient_norm = 0;  ///< After the gains.
};

struct DescentSchedule {
  Index first = 0;  ///< The number of the first iteration.
  Index end = 1000;
  double exaggeration = 1;
  double momentum = 0.8;
  double learning_rate = 200;
  double angle = 0.5;  ///< Barnes and Hut's, for affinities over neighbours.

  /// A check ends the descent if the divergence was last at its lowest more than `patience`
  /// iterations before, or if the gradient's norm is at most `least_norm`.
  Index check_every = 50;
  Index patience = 300;
  double least_norm = 1e-7;
  std::function<void(const DescentState&)> on_check{};
};

enum class DescentEnd : std::uint8_t { last_iteration, no_progress, small_gradient };

struct Descended {
  Matrix places;
  DescentState last;
  DescentEnd end = DescentEnd::last_iteration;
};

/// Gradient descent with momentum and a gain for each coordinate, in float32. `start` is in host
/// memory, and for affinities over neighbours has at most three columns.
Descended descend(const Context& context, const Affinities& affinities, const DenseView& start,
                  const DescentSchedule& schedule);

struct TsneParameters {
  double perplexity = 30;  ///< Below the number of rows.
  double early_exaggeration = 12;
  Index iterations = 1000;   ///< The first 250 are exaggerated.
  double learning_rate = 0;  ///< Zero scales it with the rows.
  double angle = 0.5;
};

/// Both steps, by Barnes and Hut's method and on scikit-learn's schedule. That starts from the
/// leading principal components, scaled so that the first has a standard deviation of 1e-4.
Descended fit_tsne(const Context& context, const PointSet& points, const DenseView& start,
                   const TsneParameters& parameters);

}  // namespace hasten
