#pragma once

#include "kernels/mixture.hpp"

namespace hasten::algorithms {

/// A model as the kernels take it. It borrows the model's factors where it can.
class PreparedGaussians {
 public:
  /// Throws `NonFiniteInput` for a model that gives no density.
  explicit PreparedGaussians(const MixtureView& model);
  PreparedGaussians(const PreparedGaussians&) = delete;
  PreparedGaussians& operator=(const PreparedGaussians&) = delete;

  [[nodiscard]] const Gaussians& get() const { return gaussians_; }

 private:
  void map_means(Doubles weights);

  Matrix converted_;
  Gaussians gaussians_;
};

}  // namespace hasten::algorithms
