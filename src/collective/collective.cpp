#include "collective/collective.hpp"

#include <numeric>

namespace hasten {

std::vector<Index> place_runs(const Context& context, std::vector<Range> runs) {
  Index next = 0;
  for (const Range& run : runs) next += run.count;
  const auto rows = gather_from_ranks(context, std::vector{next});
  next = std::reduce(rows.begin(), rows.begin() + context.communicator->rank());
  std::vector<Index> firsts;
  for (Range& run : runs) {
    run.first = firsts.emplace_back(run.first < 0 ? next : run.first);
    next = run.end();
  }
  std::erase_if(runs, [](const Range& run) { return run.count == 0; });
  const bool falls = on_any_rank(context, !std::ranges::is_sorted(runs, {}, &Range::first));
  runs = gather_from_ranks(context, std::move(runs));
  std::ranges::sort(runs, {}, &Range::first);
  next = 0;
  for (const Range& run : runs) {
    if (falls || run.first != std::exchange(next, run.end()))
      throw InvalidInput("the blocks' first rows must rise on each rank, and number all rows once");
  }
  return firsts;
}

}  // namespace hasten
