// The formulas of t-SNE's descent. Two places at a squared distance d have the similarity
// w = (1 + d / f)^(-(f + 1) / 2), for f degrees of freedom. With Z the sum of all similarities, a
// row is pulled towards another by p w and pushed away by w² / Z, times their difference.
#pragma once

#include "hasten/view.hpp"
#include "kernels/svm/functions.hpp"

namespace hasten {

HASTEN_SHARED constexpr int freedom_of(int dimensions) {
  return dimensions > 2 ? dimensions - 1 : 1;
}

/// Places of few dimensions are filled up, so that one load fetches each.
HASTEN_SHARED constexpr int place_stride(int dimensions) {
  return dimensions <= 2 ? 2 : dimensions <= 4 ? 4 : dimensions;
}

/// T may be a vector, of which root(value) takes the square root.
template <class T, class Root>
HASTEN_SHARED T similarity(T square, int freedom, const Root& root) {
  const T base = static_cast<float>(freedom) / (static_cast<float>(freedom) + square);
  if (freedom == 1) return base;
  const T power = freedom == 2 ? base : integer_power(base, (freedom + 1) / 2);
  return freedom % 2 == 0 ? power * root(base) : power;
}

struct FloatRoot {
  HASTEN_SHARED float operator()(float value) const { return __builtin_sqrtf(value); }
};

/// Z is at least this.
inline constexpr float least_total = 0x1p-52F;

/// The affinities and places of a descent, in the backend's memory.
struct Springs {
  const Index* offsets;
  const std::int32_t* neighbors;  ///< Null if each row lists all rows in turn.
  const float* values;
  const float* places;
  int dimensions;

  HASTEN_SHARED float similarity_of(Index a, Index b) const {
    const int stride = place_stride(dimensions);
    float square = 0;
    for (int j = 0; j < dimensions; ++j) {
      const float gap = places[a * stride + j] - places[b * stride + j];
      square += gap * gap;
    }
    return similarity(square, freedom_of(dimensions), FloatRoot{});
  }

  /// One row's part of the divergence, with scikit-learn's floors under the probabilities.
  template <class Real>
  HASTEN_SHARED Real divergence(Index row, float exaggeration, float total) const {
    const float least = neighbors != nullptr ? 0x1p-126F : 0x1p-52F;
    Real sum = 0;
    for (Index e = offsets[row]; e < offsets[row + 1]; ++e) {
      if (values[e] == 0) continue;
      const Index other = neighbors != nullptr ? neighbors[e] : e - offsets[row];
      const Real p = Real(values[e] * exaggeration);
      sum += p * logarithm(p / Real(at_least(similarity_of(row, other) / total, least)));
    }
    return sum;
  }
};

struct StepRule {
  float exaggeration;
  float momentum;
  float learning_rate;
};

/// What a descent keeps for each coordinate, in the backend's memory.
struct Coordinates {
  float* places;
  float* moves;
  float* gains;
  float* pulls;   ///< Sums of p w × difference. A step leaves the gradient here.
  float* pushes;  ///< Sums of w² × difference.
  int dimensions;

  HASTEN_SHARED void step(Index at, const StepRule& rule, float total) const {
    const auto freedom = static_cast<float>(freedom_of(dimensions));
    const float gradient =
        (pulls[at] * rule.exaggeration - pushes[at] / total) * (2 * (freedom + 1) / freedom);
    const float gain =
        at_least(moves[at] * gradient < 0 ? gains[at] + 0.2F : gains[at] * 0.8F, 0.01F);
    const float move = rule.momentum * moves[at] - rule.learning_rate * (gradient * gain);
    gains[at] = gain;
    moves[at] = move;
    pulls[at] = gradient * gain;
    places[at] += move;
  }
};

}  // namespace hasten
