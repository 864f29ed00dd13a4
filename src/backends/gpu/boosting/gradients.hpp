#pragma once

#include <cmath>

#include "backends/gpu/boosting/scores.hpp"

namespace hasten::gpu {

/// Marks the place of a row that the tree is not grown on. It still follows the splits.
inline constexpr std::uint32_t undrawn = 1U << 31;

/// A `FixedScale` in float32 arithmetic, where it takes two factors. Products are exact, or so
/// small that they become zero either way.
struct FloatScale {
  float gradient[2];
  float hessian[2];

  static FloatScale of(FixedScale scale) {
    const auto half = [](double power, bool second) {
      const int exponent = std::ilogb(power);
      return std::ldexp(1.0F, second ? exponent - exponent / 2 : exponent / 2);
    };
    return {{half(scale.gradient, false), half(scale.gradient, true)},
            {half(scale.hessian, false), half(scale.hessian, true)}};
  }

  HASTEN_DEVICE Sums operator()(GradientPair pair) const {
    return {static_cast<std::int64_t>(pair.gradient * gradient[0] * gradient[1]),
            static_cast<std::int64_t>(pair.hessian * hessian[0] * hessian[1]), 1};
  }
};

/// In one access.
HASTEN_DEVICE GradientPair load_pair(const GradientPair* pairs, Index row) {
  return bits_as<GradientPair>(reinterpret_cast<const std::uint64_t*>(pairs)[row]);
}

class DeviceGradients final : public Gradients {
 public:
  DeviceGradients(Queue& queue, const DeviceScores& scores, const BoostingParameters& parameters);
  static Index bytes_needed(Index rows, const BoostingParameters& parameters) {
    return rows * (8 * pairs_per_row(parameters) + 4);
  }

  void compute(std::uint64_t key, const RowNumbers& numbers, double query_scale) override;
  void assign(const DenseView& gradients, const DenseView& hessians) override;
  std::pair<OrderFreeSum, Index> sum_importance(Index output, double limit) override;
  void draw(Index output, const RowDraw& draw) override;
  std::array<std::int64_t, 2> largest(Index output) override;
  GradientTotals sum(Index output, FixedScale scale) override;

  [[nodiscard]] GradientPair* pairs(Index output) const {
    return pairs_.data() + output * scores_.rows();
  }
  /// As the last draw left them.
  [[nodiscard]] GradientPair* drawn_pairs(Index output) const {
    return pairs(draws_from_copy(parameters_) ? parameters_.objective.outputs : output);
  }
  /// The node that each row is in. A draw puts them all in the root.
  [[nodiscard]] std::uint32_t* places() const { return places_.data(); }
  /// Of the local rows, as the last `largest` or `sum` found.
  [[nodiscard]] Index drawn_rows() const { return summary_.totals[4]; }

 private:
  struct Summary {
    std::array<std::int64_t, 2> largest;
    GradientTotals totals;
  };

  static Index pairs_per_row(const BoostingParameters& parameters) {
    return parameters.objective.outputs + (draws_from_copy(parameters) ? 1 : 0);
  }
  void summarize(Index output);

  Queue& queue_;
  const DeviceScores& scores_;
  const BoostingParameters& parameters_;
  Array<GradientPair> pairs_;
  Array<std::uint32_t> places_;
  Array<std::int64_t> device_summary_;
  /// An output's scale seldom changes between trees, so `largest` also sums at the last one.
  std::vector<FixedScale> scales_;
  Summary summary_{};
  Index summarized_ = none;
  bool sampled_ = false;
};

}  // namespace hasten::gpu
