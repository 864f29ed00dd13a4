#include "algorithms/kmeans/rows.hpp"

#include <numeric>

#include "collective/collective.hpp"
#include "core/buffer.hpp"

namespace hasten::algorithms {

GlobalRows::GlobalRows(Backend& backend, Blocks blocks) : backend_(backend), blocks_(blocks) {
  const Context& context = backend.context;
  std::vector<Index> sizes;
  for (const Block& block : blocks) sizes.push_back(block.X.rows());
  const auto block_counts = gather_from_ranks(context, std::vector{std::ssize(blocks)});
  first_block_ =
      std::reduce(block_counts.begin(), block_counts.begin() + context.communicator->rank());
  starts_ = {0};
  for (const Index size : gather_from_ranks(context, sizes))
    starts_.push_back(starts_.back() + size);
}

Matrix GlobalRows::values(std::span<const Index> rows) const {
  Matrix result(std::ssize(rows), blocks_.front().X.columns());
  for (Index b = 0; b < std::ssize(blocks_); ++b) {
    std::vector<Index> places;
    std::vector<Index> local;
    for (Index i = 0; i < std::ssize(rows); ++i) {
      if (rows[i] < start(b) || rows[i] >= start(b + 1)) continue;
      places.push_back(i);
      local.push_back(rows[i] - start(b));
    }
    const Matrix found = read_rows(backend_, blocks_[b].X, local);
    for (Index i = 0; i < found.rows(); ++i) result.set_row(places[i], found.row(i));
  }
  sum_over_ranks(backend_.context, result.values());
  return result;
}

std::vector<double> GlobalRows::weights(std::span<const Index> rows) const {
  std::vector<double> result(rows.size());
  for (Index b = 0; b < std::ssize(blocks_); ++b) {
    for (Index i = 0; i < std::ssize(rows); ++i) {
      if (rows[i] < start(b) || rows[i] >= start(b + 1)) continue;
      result[i] = value_or(blocks_[b].weights, rows[i] - start(b), 1);
    }
  }
  sum_over_ranks(backend_.context, result);
  return result;
}

std::vector<Index> GlobalRows::search(Doubles fractions, std::vector<double> totals,
                                      const std::function<Index(Index, double)>& find) const {
  totals = gather_from_ranks(backend_.context, std::move(totals));
  const double total = std::accumulate(totals.begin(), totals.end(), 0.0);
  std::vector<double> found(fractions.size());
  for (std::size_t i = 0; i < fractions.size(); ++i) {
    double target = fractions[i] * total;
    Index block = 0;
    while (starts_[block + 1] < size() &&
           (starts_[block + 1] == starts_[block] || totals[block] < target)) {
      target -= totals[block++];
    }
    const Index local = block - first_block_;
    if (local >= 0 && local < std::ssize(blocks_)) {
      found[i] = static_cast<double>(starts_[block] + find(local, target));
    }
  }
  sum_over_ranks(backend_.context, found);
  return {found.begin(), found.end()};
}

}  // namespace hasten::algorithms
