#include "algorithms/statistics/moments.hpp"

#include <cmath>

#include "collective/collective.hpp"
#include "core/buffer.hpp"
#include "core/parallel.hpp"
#include "core/phase.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {

std::vector<Moments> merged_moments(const Context& context, Index blocks,
                                    const std::function<std::vector<Moments>(Index)>& of_block) {
  std::vector<Moments> total = of_block(0);
  const Index columns = std::ssize(total);
  for (Index b = 1; b < blocks; ++b) {
    const auto partial = of_block(b);
    for (Index j = 0; j < columns; ++j) total[j].merge(partial[j]);
  }
  context.communicator->allreduce(total, [](Moments lower, const Moments& upper) {
    lower.merge(upper);
    return lower;
  });
  return total;
}

std::vector<Moments> column_moments(Backend& backend, Blocks blocks) {
  const Phase phase(backend.context, "moments");
  return merged_moments(backend.context, std::ssize(blocks), [&](Index b) {
    const Block block = loaded(blocks[b]);
    return backend.statistics->moments(block.X, block.weights);
  });
}

std::vector<Moments> sampled_moments(Backend& backend, Blocks blocks) {
  const auto sample = [](const Block& block) {
    constexpr Index sample_rows = 32;
    const Index count = std::min(block.X.rows(), sample_rows);
    return Block{block.X.dense().slice_rows(0, count, count > 0 ? block.X.rows() / count : 1)};
  };
  return column_moments(backend,
                        viewed(is_streamed(blocks) ? Blocks(blocks.front()) : blocks, sample));
}

std::vector<Moments> require_finite(std::vector<Moments> columns) {
  for (const Moments& column : columns) {
    if (column.has_nan || column.has_infinity() || !std::isfinite(column.squares)) {
      throw NonFiniteInput();
    }
  }
  return columns;
}

std::vector<Moments> finite_moments(Backend& backend, Blocks blocks) {
  const auto unweighted = viewed(blocks, [](const Block& block) { return Block{block.X}; });
  return require_finite(column_moments(backend, unweighted));
}

std::vector<double> means_of(std::span<const Moments> columns) {
  std::vector<double> means(columns.size());
  std::ranges::transform(columns, means.begin(), &Moments::mean);
  return means;
}

Summary summary_of(const Context& context, std::span<const Moments> columns) {
  constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
  const Index size = std::ssize(columns);
  Summary summary;
  for (auto* values : {&summary.count, &summary.minimum, &summary.maximum, &summary.sum,
                       &summary.mean, &summary.variance}) {
    *values = large_vector<double>(size);
  }
  parallel_for(context, chunks_by_cost(size, 16), [&](Range part, int) {
    for (Index j = part.first; j < part.end(); ++j) {
      const Moments& column = columns[j];
      if (column.has_infinity()) throw NonFiniteInput();
      const bool has_values = column.minimum <= column.maximum;
      const bool has_weight = column.weight != 0;
      summary.count[j] = column.weight;
      summary.minimum[j] = has_values ? column.minimum : undefined;
      summary.maximum[j] = has_values ? column.maximum : undefined;
      summary.sum[j] = column.mean() * column.weight;
      summary.mean[j] = has_weight ? column.mean() : undefined;
      summary.variance[j] = has_weight ? std::max(column.squares / column.weight, 0.0) : undefined;
    }
  });
  return summary;
}

}  // namespace hasten::algorithms
