#include "kernels/forest/summary.hpp"
#include "core/constants.hpp"

namespace hasten {

Summarizer::Summarizer(const ForestSetup& setup) : setup_(setup), ends_(setup.targets.outputs) {
  for (Index k = 0; k < std::ssize(ends_); ++k)
    ends_[k] = static_cast<std::int32_t>((k + 1) * setup.classes);
}

NodeSummary Summarizer::operator()(const WeightedRows& rows, double* sums) const {
  const Criterion criterion = setup_.growth.criterion;
  double total = 0;
  double squares = 0;
  for (Index k = 0; k < setup_.targets.outputs; ++k) {
    double* own = sums + k * setup_.classes;
    double sum = 0;
    total = 0;
    if (!has_classes(criterion)) {
      rows.for_each(setup_.targets, k, [&](Index, double weight, double target) {
        total += weight;
        sum += weight * target;
        squares += weight * target * target;
      });
      own[0] = sum;
    } else if (setup_.classes == 2) {
      double rest = 0;
      rows.for_each(setup_.targets, k, [&](Index, double weight, double label) {
        sum += weight * label;
        rest += weight * (1 - label);
      });
      own[0] = rest;
      own[1] = sum;
      total = rest + sum;
    } else {
      std::fill_n(own, setup_.classes, 0);
      rows.for_each(setup_.targets, k, [&](Index, double weight, double label) {
        total += weight;
        own[static_cast<Index>(label)] += weight;
      });
    }
  }
  return {rows.size(), total,
          criterion == Criterion::poisson ? deviance(rows, total, sums)
                                          : impurity(total, sums, squares)};
}

double Summarizer::impurity(double weight, const double* sums, double squares) const {
  const auto outputs = static_cast<int>(ends_.size());
  if (has_classes(setup_.growth.criterion))
    return HostScorecard{setup_.growth.criterion, outputs, ends_.data()}.class_impurity(
        weight, [&](int k) { return sums[k]; });
  double variance = squares / weight;
  for (int k = 0; k < outputs; ++k) variance -= (sums[k] / weight) * (sums[k] / weight);
  return variance / outputs;
}

double Summarizer::deviance(const WeightedRows& rows, double weight, const double* sums) const {
  const Index outputs = setup_.targets.outputs;
  double total = 0;
  for (Index k = 0; k < outputs; ++k) {
    if (sums[k] <= 10 * 0x1p-52) return infinity;
    const double mean = sums[k] / weight;
    rows.for_each(setup_.targets, k, [&](Index, double own, double target) {
      if (target > 0) total += own * (target * std::log(target / mean));
    });
  }
  return total / (weight * static_cast<double>(outputs));
}

}  // namespace hasten
