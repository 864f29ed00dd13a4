#include <atomic>

#include "core/parallel.hpp"
#include "hasten/errors.hpp"

namespace hasten {
namespace {

bool has_repeats(std::span<const std::int32_t> indices, Index columns, std::vector<bool>& seen) {
  seen.resize(columns);
  bool repeats = false;
  for (const std::int32_t column : indices) {
    repeats |= seen[column];
    seen[column] = true;
  }
  for (const std::int32_t column : indices) seen[column] = false;
  return repeats;
}

}  // namespace

bool check_structure(const Context& context, const CsrView& table, Index stored) {
  const std::span offsets(table.offsets, table.rows + 1);
  if (offsets.front() < 0 || offsets.back() > stored || !std::ranges::is_sorted(offsets)) {
    throw InvalidInput(
        "the sparse matrix is corrupt: its index pointer does not rise within its data");
  }
  std::atomic<bool> distinct = true;
  PerWorker<std::vector<bool>> seen(context);
  const Chunks chunks = chunks_by_cost(table.rows, 4 + stored / std::max<Index>(table.rows, 1));
  parallel_for(context, chunks, [&](Range rows, int worker) {
    for (Index i = rows.first; i < rows.end(); ++i) {
      const std::span row(table.indices + offsets[i], table.indices + offsets[i + 1]);
      if (row.empty()) continue;
      int disorder = 0;
      for (std::size_t e = 1; e < row.size(); ++e)
        disorder |= static_cast<int>(row[e] <= row[e - 1]);
      const auto [low, high] =
          disorder != 0 ? std::ranges::minmax(row) : std::ranges::minmax({row.front(), row.back()});
      if (low < 0 || high >= table.columns) {
        throw InvalidInput("the sparse matrix is corrupt: it has an index outside its shape");
      }
      if (disorder != 0 && has_repeats(row, table.columns, seen[worker])) distinct = false;
    }
  });
  return distinct;
}

}  // namespace hasten
