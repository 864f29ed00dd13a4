#include <cmath>

#include "backends/cpu/boosting/sorted_groups.hpp"
#include "backends/cpu/rows.hpp"

namespace hasten::cpu {
namespace {

/// The places at which the columns of a range are being filled, and their counts of values.
template <class T, bool Weighted>
struct Filling {
  using Sorted = SortedValues<T, Weighted>;

  Filling(Sorted& sorted, Range columns, Index first_column)
      : sorted(sorted),
        columns(columns),
        first_group(columns.first - first_column),
        present(columns.count) {
    for (Index j = 0; j < columns.count; ++j) places.push_back(sorted.begin(first_group + j));
  }

  void add_dense(const DenseView& X, Doubles weights, double scale) {
    // Short runs of rows keep a row-major X in the cache from one column to the next.
    const Chunks runs{X.rows, 256};
    with_type(X.dtype, [&]<class In>(In) {
      for (Index r = 0; r < runs.count(); ++r) {
        const Range run = runs[r];
        for (Index j = 0; j < columns.count; ++j) {
          const auto* values = static_cast<const In*>(X.address(0, columns.first + j));
          auto* place = places[j];
          Index count = 0;
          for (Index i = run.first; i < run.end(); ++i) {
            const auto value = static_cast<T>(values[i * X.row_stride]);
            const bool exists = !std::isnan(value);
            place = Sorted::put(place, value,
                                exists * (Weighted ? fixed_weight(weights, i, scale) : 1));
            count += exists;
          }
          places[j] = place;
          present[j] += count;
        }
      }
    });
  }

  void add_sparse(const CsrView& X, Doubles weights, double scale) {
    for (Index i = 0; i < X.rows; ++i) {
      const std::int64_t weight = fixed_weight(weights, i, scale);
      for_each_entry(X, i, [&](Index column, double value) {
        const Index j = column - columns.first;
        if (j < 0 || j >= columns.count || std::isnan(value)) return;
        places[j] = Sorted::put(places[j], static_cast<T>(value), weight);
        ++present[j];
      });
    }
  }

  Sorted& sorted;
  Range columns;
  Index first_group;
  std::vector<Index> present;
  std::vector<typename Sorted::Item*> places;
};

template <class T, bool Weighted>
std::unique_ptr<SortedGroups> sorted(const Context& context, LabelledBlocks blocks, Range columns,
                                     double scale, const SpillOptions& spill) {
  using Sorted = SortedValues<T, Weighted>;
  const std::vector<Index> sizes = column_sizes(context, blocks, columns);
  auto result = std::make_unique<Sorted>(sizes, spill);
  const Index rows = local_rows(blocks);
  const bool sparse = blocks[0].X.is_sparse();
  // Every task reads all of a sparse X, so there is just one per thread.
  const Index shares = sparse ? std::min(thread_count(context), 4) : thread_count(context);
  const std::vector<Range> ranges = even_ranges(sizes, rows * columns.count < 4096 ? 1 : shares);
  std::vector<Filling<T, Weighted>> fillings;
  fillings.reserve(ranges.size());
  for (const Range range : ranges)
    fillings.emplace_back(*result, Range{columns.first + range.first, range.count}, columns.first);
  for (const LabelledRows& block : blocks) {
    const Table X = block.values();
    parallel_for(context, std::ssize(ranges), [&](Index task, int) {
      if (sparse)
        fillings[task].add_sparse(X.sparse(), block.weights, scale);
      else
        fillings[task].add_dense(X.dense(), block.weights, scale);
    });
    result->evict();
  }
  std::vector<typename Sorted::Item*> ends(columns.count);
  std::vector<Index> present(columns.count);
  for (const auto& filling : fillings) {
    std::ranges::copy(filling.places, ends.begin() + filling.first_group);
    std::ranges::copy(filling.present, present.begin() + filling.first_group);
  }
  PerWorker<Buffer<typename Sorted::Item>> scratch(context);
  for (Index first = 0, end = 0; first < columns.count; first = end) {
    for (Index items = 0;
         end < columns.count && (end == first || items + sizes[end] <= result->window());)
      items += sizes[end++];
    const std::vector<Range> pieces =
        even_ranges(std::span(sizes).subspan(first, end - first),
                    std::ssize(ranges) == 1 ? 1 : 4 * thread_count(context));
    parallel_for(context, std::ssize(pieces), [&](Index task, int worker) {
      for (Index j = first + pieces[task].first; j < first + pieces[task].end(); ++j)
        result->finish(j, ends[j], rows - present[j], scratch[worker]);
    });
    result->evict();
  }
  return result;
}

}  // namespace

std::unique_ptr<SortedGroups> sort_columns(const Context& context, LabelledBlocks blocks,
                                           Range columns, Rules rules, double weight_scale,
                                           const SpillOptions& spill) {
  return with_type(score_type(rules), [&]<class T>(T) {
    return (is_weighted(blocks) ? sorted<T, true> : sorted<T, false>)(context, blocks, columns,
                                                                      weight_scale, spill);
  });
}

}  // namespace hasten::cpu
