#include "kernels/workspace.hpp"

namespace hasten {

Workspace::Workspace(Memory& memory, Index rows, Index columns, DType dtype)
    : memory_(&memory),
      values_(memory.allocate(rows * columns * size_of(dtype))),
      view_{values_.get(), dtype, rows, columns, columns, 1, memory.device()} {}

Workspace::Workspace(Memory& memory, const DenseView& source, DType dtype)
    : Workspace(memory, source.rows, source.columns, dtype) {
  if (view_.device.is_host()) {
    copy_on_host(source, view_);
    return;
  }
  const Buffer<char> staged(view_.bytes());
  copy_on_host(source, {staged.data(), dtype, view_.rows, view_.columns, view_.columns});
  memory.upload(staged.data(), view_.data, view_.bytes());
}

Matrix Workspace::read() const {
  if (view_.device.is_host()) return Matrix(view_);
  const Buffer<char> staged(view_.bytes());
  memory_->download(view_.data, staged.data(), view_.bytes());
  return Matrix({staged.data(), view_.dtype, view_.rows, view_.columns, view_.columns});
}

}  // namespace hasten
