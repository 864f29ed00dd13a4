#pragma once

#include <limits>

#include "hasten/transform.hpp"
#include "kernels/interface.hpp"

namespace hasten {

/// A dense row whose norm is below this is left as it is.
constexpr double negligible_norm(DType dtype) {
  return 10 * (dtype == DType::float32 ? std::numeric_limits<float>::epsilon()
                                       : std::numeric_limits<double>::epsilon());
}

/// Each returns whether the input was valid: free of infinity, and for norms of NaN too.
class ScalingKernels : public Interface {
 public:
  virtual bool scale_columns(const Table& X, const Scaling& scaling,
                             const MutableDenseView& out) = 0;
  virtual bool scale_rows(const CsrView& X, const Scaling& scaling,
                          const MutableDenseView& out) = 0;
  virtual bool normalize_rows(const Table& X, Norm norm, const MutableDenseView& out) = 0;
};

}  // namespace hasten
