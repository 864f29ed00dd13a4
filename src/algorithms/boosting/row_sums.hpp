// Sums over labels, which are in host memory.
#pragma once

#include "collective/collective.hpp"
#include "kernels/boosting.hpp"

namespace hasten::algorithms {

/// The sum over all ranks of term(label) times the row's weight.
template <class Term>
double weighted_sum(const Context& context, LabelledBlocks blocks, const Term& term) {
  constexpr Index run = 512;
  OrderFreeSum sum;
  for (const LabelledRows& block : blocks) {
    const Chunks runs{std::ssize(block.labels), run};
    for (Index r = 0; r < runs.count(); ++r) {
      double terms[run];
      const auto [first, count] = runs[r];
      for (Index i = 0; i < count; ++i)
        terms[i] = term(block.labels[first + i]) * value_or(block.weights, first + i, 1);
      sum.add(Doubles(terms, count));
    }
  }
  return sum_over_ranks(context, sum);
}

/// Calls visit(block, rows, first) for each local query, whose `rows` count within its block and
/// start at `first` among all blocks.
template <class Visit>
void for_each_query(LabelledBlocks blocks, const Visit& visit) {
  Index first = 0;
  for (const LabelledRows& block : blocks) {
    Index start = 0;
    for (const Index size : block.query_sizes) {
      visit(block, Range{start, size}, first + start);
      start += size;
    }
    first += block.X.rows();
  }
}

/// The mean weight of the queries of all ranks.
inline double mean_query_weight(const Context& context, LabelledBlocks blocks) {
  std::vector<double> weights;
  for_each_query(blocks, [&](const LabelledRows& block, Range rows, Index) {
    weights.push_back(value_or(block.weights, rows.first, 1));
  });
  OrderFreeSum sum;
  sum.add(weights);
  const double total = sum_over_ranks(context, sum);
  return total / sum_over_ranks(context, static_cast<double>(weights.size()));
}

}  // namespace hasten::algorithms
