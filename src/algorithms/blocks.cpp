#include "algorithms/blocks.hpp"

#include "collective/collective.hpp"
#include "core/buffer.hpp"

namespace hasten::algorithms {

double total_rows(const Context& context, Blocks blocks) {
  Index rows = 0;
  for (const Block& block : blocks) rows += block.X.rows();
  return sum_over_ranks(context, static_cast<double>(rows));
}

Workspace::Workspace(Backend& backend, Index rows, Index columns, DType dtype)
    : backend_(&backend),
      memory_(backend.memory->allocate(rows * columns * size_of(dtype))),
      view_{memory_.get(), dtype, rows, columns, columns, 1, backend.context.device} {}

Workspace::Workspace(Backend& backend, const Matrix& source, DType dtype)
    : Workspace(backend, source.rows(), source.columns(), dtype) {
  if (view_.device.is_host()) {
    copy_on_host(source.view(), view_);
    return;
  }
  const Buffer<char> staged(view_.bytes());
  copy_on_host(source.view(), {staged.data(), dtype, view_.rows, view_.columns, view_.columns});
  backend.memory->upload(staged.data(), view_.data, view_.bytes());
}

Matrix Workspace::read() const {
  if (view_.device.is_host()) return Matrix(view_);
  const Buffer<char> staged(view_.bytes());
  backend_->memory->download(view_.data, staged.data(), view_.bytes());
  return Matrix({staged.data(), view_.dtype, view_.rows, view_.columns, view_.columns});
}

Matrix read_rows(Backend& backend, const Table& X, std::span<const Index> rows) {
  const Index count = std::ssize(rows);
  if (!X.is_sparse()) {
    const Workspace gathered(backend, count, X.columns(), X.dtype());
    backend.memory->gather_rows(X.dense(), rows, gathered.view());
    return gathered.read();
  }
  Matrix result(count, X.columns());
  for (Index i = 0; i < count; ++i) {
    const CsrView& sparse = X.sparse();
    with_type(sparse.dtype, [&]<class T>(T) {
      for (Index e = sparse.offsets[rows[i]]; e < sparse.offsets[rows[i] + 1]; ++e) {
        result(i, sparse.indices[e]) = static_cast<const T*>(sparse.values)[e];
      }
    });
  }
  return result;
}

}  // namespace hasten::algorithms
