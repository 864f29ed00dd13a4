#include "algorithms/kmeans/rows.hpp"

#include <numeric>

#include "core/buffer.hpp"

namespace hasten::algorithms {

GlobalRows::GlobalRows(Backend& backend, Blocks blocks)
    : backend_(backend),
      blocks_(blocks),
      starts_(first_rows(backend.context, blocks)),
      size_(static_cast<Index>(total_rows(backend.context, blocks))) {
  const Context& context = backend.context;
  std::vector<Range> runs;
  for (const Block& block : blocks) {
    runs.push_back({starts_[runs.size()], block.X.rows()});
    places_.push_back(places_.back() + block.X.rows());
  }
  const auto block_counts = gather_from_ranks(context, std::vector{std::ssize(blocks)});
  first_block_ =
      std::reduce(block_counts.begin(), block_counts.begin() + context.communicator->rank());
  runs = gather_from_ranks(context, std::move(runs));
  for (Index b = 0; b < std::ssize(runs); ++b) {
    if (runs[b].count > 0) ordered_.push_back(b);
  }
  std::ranges::sort(ordered_, {}, [&](Index b) { return runs[b].first; });
}

Index GlobalRows::number_at(Index place) const {
  const Index block = std::ranges::upper_bound(places_, place) - places_.begin() - 1;
  return starts_[block] + place - places_[block];
}

void GlobalRows::for_each_holder(std::span<const Index> rows, const Visit& visit) const {
  for (Index b = 0; b < std::ssize(blocks_); ++b) {
    std::vector<Index> positions;
    std::vector<Index> within;
    for (Index i = 0; i < std::ssize(rows); ++i) {
      if (rows[i] < start(b) || rows[i] >= start(b) + blocks_[b].X.rows()) continue;
      positions.push_back(i);
      within.push_back(rows[i] - start(b));
    }
    if (!within.empty()) visit(b, positions, within);
  }
}

Matrix GlobalRows::values(std::span<const Index> rows) const {
  Matrix result(std::ssize(rows), blocks_.front().X.columns());
  for_each_holder(rows, [&](Index b, auto positions, auto within) {
    const Matrix found = read_rows(backend_, loaded(blocks_[b]).X, within);
    for (Index i = 0; i < found.rows(); ++i) result.set_row(positions[i], found.row(i));
  });
  sum_over_ranks(backend_.context, result.values());
  return result;
}

std::vector<double> GlobalRows::weights(std::span<const Index> rows) const {
  std::vector<double> result(rows.size());
  for_each_holder(rows, [&](Index b, auto positions, auto within) {
    const Doubles weights = loaded(blocks_[b]).weights;
    for (std::size_t i = 0; i < within.size(); ++i)
      result[positions[i]] = value_or(weights, within[i], 1);
  });
  sum_over_ranks(backend_.context, result);
  return result;
}

std::vector<double> GlobalRows::labels(std::span<const Index> rows,
                                       const std::int32_t* local) const {
  std::vector<double> result(rows.size());
  for_each_holder(rows, [&](Index b, auto positions, auto within) {
    for (std::size_t i = 0; i < within.size(); ++i)
      result[positions[i]] = local[place(b) + within[i]];
  });
  sum_over_ranks(backend_.context, result);
  return result;
}

std::vector<double> GlobalRows::joined(Doubles local) const {
  std::vector<double> all(size_);
  for (Index b = 0; b < std::ssize(blocks_); ++b) {
    if (blocks_[b].X.rows() > 0)
      std::ranges::copy(local.subspan(place(b), blocks_[b].X.rows()), all.begin() + start(b));
  }
  sum_over_ranks(backend_.context, all);
  return all;
}

std::vector<Index> GlobalRows::search(Doubles fractions, std::vector<double> totals,
                                      const std::function<Index(Index, double)>& find) const {
  totals = gather_from_ranks(backend_.context, std::move(totals));
  double total = 0;
  for (const Index block : ordered_) total += totals[block];
  // Blocks that are fetched are then reached in one pass.
  std::vector<Index> rising(fractions.size());
  std::iota(rising.begin(), rising.end(), 0);
  std::ranges::sort(rising, {}, [&](Index i) { return fractions[i]; });
  std::vector<Index> found(fractions.size());
  for (const Index i : rising) {
    double target = fractions[i] * total;
    auto block = ordered_.begin();
    while (block + 1 != ordered_.end() && totals[*block] < target) target -= totals[*block++];
    const Index local = *block - first_block_;
    if (local >= 0 && local < std::ssize(blocks_)) found[i] = start(local) + find(local, target);
  }
  sum_over_ranks(backend_.context, found);
  return found;
}

}  // namespace hasten::algorithms
