#include "kernels/forest/summary.hpp"

namespace hasten {

Summarizer::Summarizer(const ForestSetup& setup) : setup_(setup), ends_(setup.targets.outputs) {
  for (Index k = 0; k < std::ssize(ends_); ++k)
    ends_[k] = static_cast<std::int32_t>((k + 1) * setup.classes);
}

NodeSummary Summarizer::operator()(std::span<const std::int32_t> rows, const double* weights,
                                   double* sums) const {
  const Criterion criterion = setup_.growth.criterion;
  const Index outputs = setup_.targets.outputs;
  const Index count = std::ssize(rows);
  double weight = 0;
  double squares = 0;
  for (Index k = 0; k < outputs; ++k) {
    const double* targets = setup_.targets.values.data() + k;
    double* own = sums + k * setup_.classes;
    double sum = 0;
    weight = 0;
    if (!has_classes(criterion)) {
      for (Index i = 0; i < count; ++i) {
        const double target = targets[rows[i] * outputs];
        weight += weights[i];
        sum += weights[i] * target;
        squares += weights[i] * target * target;
      }
      own[0] = sum;
    } else if (setup_.classes == 2) {
      double rest = 0;
      for (Index i = 0; i < count; ++i) {
        const double part = weights[i] * targets[rows[i] * outputs];
        sum += part;
        rest += weights[i] - part;
      }
      weight = (own[0] = rest) + (own[1] = sum);
    } else {
      std::fill_n(own, setup_.classes, 0);
      for (Index i = 0; i < count; ++i) {
        weight += weights[i];
        own[static_cast<Index>(targets[rows[i] * outputs])] += weights[i];
      }
    }
  }
  return {count, weight,
          criterion == Criterion::poisson ? deviance(rows, weights, weight, sums)
                                          : impurity(weight, sums, squares)};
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

double Summarizer::deviance(std::span<const std::int32_t> rows, const double* weights,
                            double weight, const double* sums) const {
  const Index outputs = setup_.targets.outputs;
  double total = 0;
  for (Index k = 0; k < outputs; ++k) {
    if (sums[k] <= 10 * 0x1p-52) return std::numeric_limits<double>::infinity();
    const double mean = sums[k] / weight;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double target = setup_.targets.values[rows[i] * outputs + k];
      if (target > 0) total += weights[i] * (target * std::log(target / mean));
    }
  }
  return total / (weight * static_cast<double>(outputs));
}

}  // namespace hasten
