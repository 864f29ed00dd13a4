// `LinearKernels` describes these.
#pragma once

#include "backends/gpu/queue.hpp"
#include "kernels/linear.hpp"

namespace hasten::gpu {

ClassSums class_sums(Queue& queue, const Table& X, const Classes& classes, const Matrix& origins);
bool count_categories(Queue& queue, const DenseView& X, const Classes& classes,
                      std::span<const Index> starts, Matrix& counts);
bool add_categories(Queue& queue, const DenseView& X, const DenseView& terms,
                    std::span<const Index> starts, const MutableDenseView& out);
bool weighted_squares(Queue& queue, const DenseView& X, const Matrix& means, const Matrix& factors,
                      const MutableDenseView& out);
bool binarize(Queue& queue, const DenseView& X, double threshold, const MutableDenseView& out);

}  // namespace hasten::gpu
