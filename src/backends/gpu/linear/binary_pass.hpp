// The loss and the gradient of two classes, from one reading of a narrow table.
#pragma once

#include "backends/gpu/tensor.hpp"
#include "kernels/linear.hpp"

namespace hasten::gpu {

/// What the rows of a logistic loss keep on the device. Both pointers may be null.
struct LossRows {
  Tensor labels;
  const double* weights;
  double* kept;  ///< Each row's weighted curvature; or with several scores, its probabilities.
};

bool suits_binary_pass(const Queue& queue, const Table& X);

LossSums binary_pass(Queue& queue, const DenseView& X, const LossRows& rows, DType arithmetic,
                     const Matrix& parameters);

}  // namespace hasten::gpu
