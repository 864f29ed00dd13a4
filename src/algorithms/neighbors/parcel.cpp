#include "algorithms/neighbors/parcel.hpp"

namespace hasten::algorithms {

Parcel::Parcel(Backend& backend, const Table& X, std::span<const Index> rows)
    : dtype_(X.dtype()), columns_(X.columns()) {
  if (!X.is_sparse()) {
    if (rows.empty()) return;
    const Workspace gathered(backend, std::ssize(rows), columns_, dtype_);
    backend.memory->gather_rows(X.dense(), rows, gathered.view());
    values_.resize(gathered.view().bytes());
    backend.memory->download(gathered.view().data, values_.data(), std::ssize(values_));
    return;
  }
  const CsrView& source = X.sparse();
  const auto* bytes = static_cast<const std::byte*>(source.values);
  offsets_ = {0};
  for (const Index row : rows) {
    const Index first = source.offsets[row];
    const Index end = source.offsets[row + 1];
    values_.insert(values_.end(), bytes + first * size_of(dtype_), bytes + end * size_of(dtype_));
    indices_.insert(indices_.end(), source.indices + first, source.indices + end);
    offsets_.push_back(std::ssize(indices_));
  }
}

Index Parcel::rows() const {
  return offsets_.empty() ? std::ssize(values_) / (columns_ * size_of(dtype_))
                          : std::ssize(offsets_) - 1;
}

void Parcel::append(const Parcel& other) {
  for (std::size_t i = 1; i < other.offsets_.size(); ++i)
    offsets_.push_back(std::ssize(indices_) + other.offsets_[i]);
  values_.insert(values_.end(), other.values_.begin(), other.values_.end());
  indices_.insert(indices_.end(), other.indices_.begin(), other.indices_.end());
}

void Parcel::pass_on(Communicator& ranks) {
  values_ = ranks.pass_on(std::move(values_));
  if (offsets_.empty()) return;
  indices_ = ranks.pass_on(std::move(indices_));
  offsets_ = ranks.pass_on(std::move(offsets_));
}

Table Parcel::table(Backend& backend) {
  if (!offsets_.empty())
    return CsrView{values_.data(), dtype_, rows(), columns_, indices_.data(), offsets_.data()};
  DenseView view{values_.data(), dtype_, rows(), columns_, columns_, 1, backend.context.device};
  if (view.device.is_host()) return view;
  uploaded_ = backend.memory->allocate(view.bytes());
  backend.memory->upload(values_.data(), uploaded_.get(), view.bytes());
  view.data = uploaded_.get();
  return view;
}

}  // namespace hasten::algorithms
