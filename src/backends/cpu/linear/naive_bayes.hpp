// See `LinearKernels`.
#pragma once

#include "backends/cpu/backend.hpp"
#include "kernels/linear.hpp"

namespace hasten::cpu {

ClassSums class_sums(const Machine& machine, const Table& X, const Classes& classes,
                     const Matrix& origins);
bool count_categories(const Machine& machine, const DenseView& X, const Classes& classes,
                      std::span<const Index> starts, Matrix& counts);
bool add_categories(const Machine& machine, const DenseView& X, const DenseView& terms,
                    std::span<const Index> starts, const MutableDenseView& out);
bool weighted_squares(const Machine& machine, const DenseView& X, const Matrix& means,
                      const Matrix& factors, const MutableDenseView& out);
bool binarize(const Machine& machine, const DenseView& X, double threshold,
              const MutableDenseView& out);

}  // namespace hasten::cpu
