#include "algorithms/linear/binarized.hpp"

#include <atomic>

#include "core/sparse.hpp"
#include "hasten/errors.hpp"
#include "kernels/linear.hpp"

namespace hasten::algorithms {
namespace {

/// A sparse table is in host memory whatever the backend.
Buffer<float> binarized_values(const Context& context, const CsrView& X, double threshold) {
  Buffer<float> ones(X.offsets[X.rows]);
  std::atomic<bool> finite = true;
  parallel_for(context, chunks_by_cost(X.stored(), 1), [&](Range part, int) {
    with_type(X.dtype, [&]<class T>(T) {
      const T* values = static_cast<const T*>(X.values) + X.offsets[0];
      float* out = ones.data() + X.offsets[0];
      const auto limit = static_cast<T>(threshold);
      int invalid = 0;
      for (Index e = part.first; e < part.end(); ++e) {
        out[e] = values[e] > limit ? 1 : 0;
        invalid |= static_cast<int>(values[e] * 0 != 0);
      }
      if (invalid != 0) finite = false;
    });
  });
  if (!finite) throw NonFiniteInput();
  return ones;
}

}  // namespace

void for_each_binarized(Backend& backend, const Table& X, double threshold,
                        const std::function<void(Range rows, const Table& part)>& visit) {
  if (X.is_sparse()) {
    CsrView ones = X.sparse();
    const Buffer<float> values = binarized_values(backend.context, ones, threshold);
    ones.values = values.data();
    ones.dtype = DType::float32;
    return visit({0, X.rows()}, ones);
  }
  // NumPy compares in the type of the array.
  if (X.dtype() == DType::float32) threshold = static_cast<float>(threshold);
  const Chunks chunks = workspace_chunks(backend, X.rows(), X.columns());
  const Workspace room(backend, chunks.step, X.columns(), DType::float32);
  for (Index i = 0; i < chunks.count(); ++i) {
    const Range rows = chunks[i];
    const MutableDenseView ones = room.view().slice_rows(0, rows.count);
    if (!backend.linear->binarize(X.dense().slice_rows(rows.first, rows.count), threshold, ones))
      throw NonFiniteInput();
    visit(rows, ones);
  }
}

}  // namespace hasten::algorithms
