#include "algorithms/kmeans/samples.hpp"

#include <numeric>

#include "core/sparse.hpp"

namespace hasten::algorithms {

RowDraws::RowDraws(Index rows, Doubles chances, DType dtype) : sums_(rows) {
  const double even =
      with_type(dtype, [&]<class T>(T) { return static_cast<double>(1 / static_cast<T>(rows)); });
  double total = 0;
  for (Index i = 0; i < rows; ++i) sums_[i] = total += value_or(chances, i, even);
  for (double& value : sums_.span()) value /= total;
}

void RowDraws::draw(RandomState& random, std::span<Index> rows) const {
  const Index size = sums_.size();
  // The search starts where it would end if the chances were even. All starts are found first, so
  // that their cache misses overlap.
  std::vector<double> targets(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    targets[i] = random.uniform();
    rows[i] = std::min(static_cast<Index>(targets[i] * static_cast<double>(size)), size - 1);
    __builtin_prefetch(&sums_[rows[i]]);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Index low = rows[i];
    Index high = rows[i];
    for (Index step = 1; low > 0 && sums_[low - 1] > targets[i]; step *= 2)
      low = std::max<Index>(low - step, 0);
    for (Index step = 1; high < size - 1 && sums_[high] <= targets[i]; step *= 2)
      high = std::min(high + step, size - 1);
    rows[i] = std::upper_bound(&sums_[low], &sums_[high], targets[i]) - sums_.data();
  }
}

Table RowGatherer::whole() {
  if (X_.is_sparse() || X_.dense().is_row_major()) return X_;
  std::vector<Index> all(X_.rows());
  std::iota(all.begin(), all.end(), 0);
  const Workspace& copy = by_rows_.emplace(backend_, X_.rows(), X_.columns(), X_.dtype());
  backend_.memory->gather_rows(X_.dense(), all, copy.view());
  return X_ = copy.view();
}

Table RowGatherer::gather(std::span<const Index> rows) {
  if (X_.is_sparse()) return gather_sparse(rows);
  const Index count = std::ssize(rows);
  // Each value of a strided row costs a cache line, so a copy soon pays.
  gathered_ += count;
  if (X_.dense().column_stride != 1 && gathered_ > X_.rows() / 2) whole();
  if (!dense_ || dense_->view().rows < count) {
    dense_.reset();
    dense_.emplace(backend_, count, X_.columns(), X_.dtype());
  }
  const MutableDenseView copy = dense_->view().slice_rows(0, count);
  backend_.memory->gather_rows(X_.dense(), rows, copy);
  return copy;
}

Table RowGatherer::gather_sparse(std::span<const Index> rows) {
  const CsrView& X = X_.sparse();
  const Index count = std::ssize(rows);
  offsets_.assign(count + 1, 0);
  for (Index i = 0; i < count; ++i)
    offsets_[i + 1] = offsets_[i] + X.offsets[rows[i] + 1] - X.offsets[rows[i]];
  const Index size = size_of(X.dtype);
  char* values = values_.reserve((offsets_[count] + 1) * size);
  std::int32_t* indices = indices_.reserve(offsets_[count] + 1);
  const Chunks chunks = chunks_by_cost(count, 4 * values_per_row(X_) + 64);
  parallel_for(backend_.context, chunks, [&](Range part, int) {
    for (Index i = part.first; i < part.end(); ++i) {
      const Index first = X.offsets[rows[i]];
      const Index length = offsets_[i + 1] - offsets_[i];
      std::copy_n(static_cast<const char*>(X.values) + first * size, length * size,
                  values + offsets_[i] * size);
      std::copy_n(X.indices + first, length, indices + offsets_[i]);
    }
  });
  return CsrView{values, X.dtype, count, X.columns, indices, offsets_.data()};
}

UsedColumns::UsedColumns(const CsrView& X)
    : X_(X),
      indices_(X.indices + X.offsets[0], X.indices + X.offsets[X.rows]),
      offsets_(X.offsets, X.offsets + X.rows + 1) {
  for (Index& offset : offsets_) offset -= X.offsets[0];
  const Buffer<std::int32_t> places(X.columns, 0);
  places[0] = 1;  // A table must have a column.
  for (const std::int32_t column : indices_) places[column] = 1;
  for (std::int32_t column = 0; column < X.columns; ++column) {
    if (places[column] == 0) continue;
    places[column] = static_cast<std::int32_t>(used_.size());
    used_.push_back(column);
  }
  for (std::int32_t& column : indices_) column = places[column];
}

CsrView UsedColumns::view() const {
  return {stored_values(X_).data, X_.dtype,        X_.rows,
          std::ssize(used_),      indices_.data(), offsets_.data()};
}

void UsedColumns::expand(const Matrix& points, std::span<double> out) const {
  std::ranges::fill(out, 0);
  for (Index i = 0; i < points.rows(); ++i) {
    for (Index j = 0; j < points.columns(); ++j) out[i * X_.columns + used_[j]] = points(i, j);
  }
}

}  // namespace hasten::algorithms
