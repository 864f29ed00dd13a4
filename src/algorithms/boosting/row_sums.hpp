// Sums over labels, which are in host memory.
#pragma once

#include "collective/collective.hpp"
#include "kernels/boosting.hpp"

namespace hasten::algorithms {

inline double rounded(double value, DType dtype) {
  return dtype == DType::float32 ? static_cast<float>(value) : value;
}

/// One of the `count` labels that each row has.
struct LabelColumn {
  Index number = 0;
  Index count = 1;

  [[nodiscard]] double of(const LabelledRows& block, Index row) const {
    return block.labels[row * count + number];
  }
};

/// The sum over all ranks of term(label) times the row's weight.
template <class Term>
double weighted_sum(const Context& context, LabelledBlocks blocks, LabelColumn labels,
                    const Term& term) {
  constexpr Index run = 512;
  PerWorker<OrderFreeSum> sums(context);
  for (const LabelledRows& block : blocks) {
    parallel_for(context, chunks_by_cost(block.X.rows(), 4, run), [&](Range rows, int worker) {
      for (Index first = rows.first; first < rows.end(); first += run) {
        double terms[run];
        const Index count = std::min(run, rows.end() - first);
        for (Index i = 0; i < count; ++i)
          terms[i] = term(labels.of(block, first + i)) * value_or(block.weights, first + i, 1);
        sums[worker].add(Doubles(terms, count));
      }
    });
  }
  OrderFreeSum total;
  sums.for_each([&](const OrderFreeSum& sum) { total.add(sum); });
  return sum_over_ranks(context, total);
}

/// The weight of the queries of all ranks, each rounded to `dtype` as a backend keeps it.
inline double query_weight(const Context& context, LabelledBlocks blocks, DType dtype) {
  std::vector<double> weights;
  const LabelledRows* block = blocks.data();
  Index passed = 0;
  for (const Range query : queries_of(blocks)) {
    while (query.first >= passed + block->X.rows()) passed += block++->X.rows();
    weights.push_back(rounded(value_or(block->weights, query.first - passed, 1), dtype));
  }
  OrderFreeSum sum;
  sum.add(weights);
  return sum_over_ranks(context, sum);
}

}  // namespace hasten::algorithms
