#pragma once

#include "hasten/isolation.hpp"
#include "kernels/backend.hpp"

namespace hasten::algorithms {

/// The rows and features that one tree of a bagged ensemble draws, copied to host memory.
class Subsample {
 public:
  /// X is in the backend's memory.
  Subsample(Backend& backend, const Table& X, Doubles targets, const IsolationSampling& sampling,
            std::uint32_t seed);

  [[nodiscard]] const std::vector<Index>& features() const { return features_; }
  [[nodiscard]] Table table() const;
  /// A row's weight counts as often as it was drawn.
  [[nodiscard]] TreeTargets targets() const { return {targets_, 1, {}, weights_}; }

 private:
  void copy(Backend& backend, const DenseView& X, std::span<const Index> rows);
  void copy(const CsrView& X, std::span<const Index> rows);

  std::vector<Index> features_;
  std::vector<double> targets_;
  std::vector<double> weights_;
  std::vector<float> values_;
  std::vector<std::int32_t> indices_;
  std::vector<Index> offsets_;  ///< Empty if the table is dense.
};

}  // namespace hasten::algorithms
