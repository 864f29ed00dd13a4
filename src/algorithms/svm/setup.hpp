#pragma once

#include "kernels/backend.hpp"
#include "kernels/svm.hpp"

namespace hasten::algorithms {

/// How the kernel of one fit is computed.
class KernelChoice {
 public:
  /// Throws `NonFiniteInput`. No coefficient exceeds `bound`, and no problem has more than `rows`.
  KernelChoice(Backend& backend, const Table& X, const SvmParameters& parameters, double bound,
               Index rows);

  [[nodiscard]] KernelSetup setup() const { return {function_, origin_, arithmetic_}; }

 private:
  KernelFunction function_;
  std::vector<double> origin_;
  DType arithmetic_ = DType::float64;
};

/// Hands out a total in turn, to each as much as it can take.
class Allowance {
 public:
  explicit Allowance(double total) : left_(total) {}

  double take(double most) {
    const double share = std::min(left_, most);
    left_ -= share;
    return share;
  }

 private:
  double left_;
};

}  // namespace hasten::algorithms
