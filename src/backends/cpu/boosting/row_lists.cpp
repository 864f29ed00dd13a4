#include "backends/cpu/boosting/row_lists.hpp"

#include <numeric>

namespace hasten::cpu {
namespace {

Chunks shards_for(Index rows, int threads) {
  constexpr Index least_rows = 2048;
  const Index wanted = std::max(ceil_div(rows, RowLists::most_shard_rows), Index{2} * threads);
  return {rows, std::max(least_rows, round_up(ceil_div(rows, round_up(wanted, threads)), 64))};
}

}  // namespace

RowLists::RowLists(Index rows, int threads)
    : shards_(shards_for(rows, threads)), order_(rows), segments_(2 * shards()) {}

void RowLists::reset(const Context& context) {
  has_idle_rows_ = false;
  parallel_for(context, chunks_by_cost(shards(), shards_.step), [&](Range range, int) {
    for (Index s = range.first; s < range.end(); ++s) {
      std::uint16_t* rows = order_.data() + shard(s).first;
      std::iota(rows, rows + shard(s).count, std::uint16_t{0});
      segments_[s].assign(1, segment(0, shard(s).count));
    }
  });
}

Index RowLists::Stream::fill(std::span<Index> out) {
  Index written = 0;
  while (shards_.count > 0 && written < std::ssize(out)) {
    const auto rows = lists_.rows(shards_.first, node_).subspan(taken_);
    const Index first_row = lists_.first_row(shards_.first);
    const Index count = std::min<Index>(std::ssize(rows), std::ssize(out) - written);
    for (Index i = 0; i < count; ++i) out[written + i] = first_row + rows[i];
    written += count;
    taken_ += count;
    if (count == std::ssize(rows)) {
      shards_ = {shards_.first + 1, shards_.count - 1};
      taken_ = 0;
    }
  }
  return written;
}

}  // namespace hasten::cpu
