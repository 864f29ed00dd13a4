// NumPy halves a run at a multiple of eight, down to runs of 128, which it sums in eight lanes.
#include "algorithms/order/order.hpp"
#include "core/parallel.hpp"

namespace hasten::algorithms {
namespace {

/// Adds up sum_of(run) for the runs of at most `longest`, which it visits in order.
template <class SumOf>
double by_halves(Range run, Index longest, const SumOf& sum_of) {
  if (run.count <= longest) return sum_of(run);
  const Index half = run.count / 16 * 8;
  const double first = by_halves({run.first, half}, longest, sum_of);
  return first + by_halves({run.first + half, run.count - half}, longest, sum_of);
}

template <class Term>
double in_lanes(Range run, const Term& term) {
  double lanes[8] = {};
  Index i = run.first;
  for (; i + 8 <= run.end(); i += 8) {
    for (Index k = 0; k < 8; ++k) lanes[k] += term(i + k);
  }
  double sum = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) +
               ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
  for (; i < run.end(); ++i) sum += term(i);
  return sum;
}

}  // namespace

double pairwise_sum(const Context& context, Doubles values, Doubles weights) {
  constexpr Index task_size = Index{1} << 18;
  const Range all{0, std::ssize(values)};
  std::vector<Range> tasks;
  by_halves(all, task_size, [&](Range run) {
    tasks.push_back(run);
    return 0.0;
  });
  std::vector<double> sums(tasks.size());
  parallel_for(context, std::ssize(tasks), [&](Index task, int) {
    sums[task] = by_halves(tasks[task], 128, [&](Range run) {
      return weights.empty() ? in_lanes(run, [&](Index i) { return values[i]; })
                             : in_lanes(run, [&](Index i) { return values[i] * weights[i]; });
    });
  });
  std::size_t next = 0;
  return by_halves(all, task_size, [&](Range) { return sums[next++]; });
}

}  // namespace hasten::algorithms
