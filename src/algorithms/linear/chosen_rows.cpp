#include "algorithms/linear/chosen_rows.hpp"

#include "core/linalg.hpp"
#include "core/parallel.hpp"

namespace hasten::algorithms {
namespace {

bool are_consecutive(std::span<const Index> rows) {
  return std::ranges::adjacent_find(rows, [](Index a, Index b) { return b != a + 1; }) ==
         rows.end();
}

}  // namespace

void* RowCopy::reserve(Index bytes) {
  if (bytes > bytes_) {
    memory_.reset();
    memory_ = backend_.memory->allocate(bytes_ = bytes);
  }
  return memory_.get();
}

CsrView RowCopy::take_sparse(const CsrView& X, std::span<const Index> rows) {
  offsets_ = {0};
  for (const Index i : rows) offsets_.push_back(offsets_.back() + X.offsets[i + 1] - X.offsets[i]);
  const Index width = size_of(X.dtype);
  char* values = values_.reserve(offsets_.back() * width + 1);
  std::int32_t* indices = indices_.reserve(offsets_.back() + 1);
  const Chunks chunks = chunks_by_cost(std::ssize(rows), values_per_row(X) + 16);
  parallel_for(backend_.context, chunks, [&](Range part, int) {
    for (Index a = part.first; a < part.end(); ++a) {
      const Index from = X.offsets[rows[a]];
      const Index count = offsets_[a + 1] - offsets_[a];
      std::copy_n(static_cast<const char*>(X.values) + from * width, count * width,
                  values + offsets_[a] * width);
      std::copy_n(X.indices + from, count, indices + offsets_[a]);
    }
  });
  return {values, X.dtype, std::ssize(rows), X.columns, indices, offsets_.data()};
}

Table RowCopy::take(const Table& X, std::span<const Index> rows) {
  const Index count = std::ssize(rows);
  if (are_consecutive(rows)) return X.slice_rows(count > 0 ? rows[0] : 0, count);
  if (X.is_sparse()) return take_sparse(X.sparse(), rows);
  const MutableDenseView copy{reserve(count * X.columns() * size_of(X.dtype())),
                              X.dtype(),
                              count,
                              X.columns(),
                              X.columns(),
                              1,
                              backend_.context.device};
  backend_.memory->gather_rows(X.dense(), rows, copy);
  return copy;
}

std::vector<double> values_at(Doubles values, std::span<const Index> places) {
  std::vector<double> part(values.empty() ? 0 : places.size());
  for (std::size_t a = 0; a < part.size(); ++a) part[a] = values[places[a]];
  return part;
}

ChosenRows::ChosenRows(Backend& backend, const Block& block, Doubles weights,
                       std::span<const Index> rows)
    : X_(backend), targets_(backend), weights_(values_at(weights, rows)) {
  const Index count = std::ssize(rows);
  // A block's products with a model cost something for each column, however few its rows.
  const Index least = std::max<Index>(1024, 8 * block.X.columns() / values_per_row(block.X));
  const Index fitting = workspace_chunks(backend, count, 2 * values_per_row(block.X)).step;
  const Chunks chunks{count, are_consecutive(rows) ? count + 1 : std::max(fitting, least)};
  for (Index c = 0; c < chunks.count(); ++c) {
    const auto own = rows.subspan(chunks[c].first, chunks[c].count);
    const Doubles part = slice(weights_, chunks[c].first, chunks[c].count);
    const auto fetch = [this, X = block.X, targets = block.targets, own, part] {
      return Block{X_.take(X, own), part,
                   targets.columns > 0 ? targets_.take(targets, own).dense() : DenseView{}};
    };
    if (chunks.count() == 1) {
      blocks_.push_back(fetch());
      return;
    }
    Block& made = blocks_.emplace_back(Block{block.X, part, block.targets});
    if (block.X.is_sparse()) {
      made.X = CsrView{nullptr, block.X.dtype(), std::ssize(own), block.X.columns()};
    } else {
      made.X = DenseView{nullptr, block.X.dtype(), std::ssize(own), block.X.columns()};
    }
    made.targets.rows = made.targets.columns > 0 ? std::ssize(own) : 0;
    made.total_weight = weight_of(made);
    made.fetch = fetch;
  }
}

}  // namespace hasten::algorithms
