#pragma once

#include "hasten/matrix.hpp"
#include "kernels/backend.hpp"

namespace hasten {

/// A row-major matrix in a backend's memory.
class Workspace {
 public:
  Workspace(Memory& memory, Index rows, Index columns, DType dtype = DType::float64);
  /// A copy of values in host memory.
  Workspace(Memory& memory, const DenseView& source, DType dtype = DType::float64);
  Workspace(Memory& memory, const Matrix& source, DType dtype = DType::float64)
      : Workspace(memory, source.view(), dtype) {}
  template <class... Others>
  explicit Workspace(Backend& backend, const Others&... others)
      : Workspace(*backend.memory, others...) {}

  [[nodiscard]] const MutableDenseView& view() const { return view_; }
  [[nodiscard]] Matrix read() const;

 private:
  Memory* memory_;
  std::shared_ptr<void> values_;
  MutableDenseView view_;
};

}  // namespace hasten
