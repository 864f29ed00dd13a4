#include "algorithms/forest/sampling.hpp"

#include <bit>
#include <numeric>

#include "core/parallel.hpp"
#include "hasten/errors.hpp"
#include "hasten/random.hpp"

namespace hasten::algorithms {
namespace {

/// Weighs each class as if all that were drawn had been drawn equally often, for each output.
void balance_classes(const ForestSetup& setup, std::span<const std::uint32_t> counts,
                     RowSample& sample) {
  const Index outputs = setup.targets.outputs;
  const auto slot = [&](Index row, Index k) {
    return k * setup.classes + static_cast<Index>(setup.targets.values[row * outputs + k]);
  };
  std::vector<double> factors(setup.width());
  for (Index row = 0; row < std::ssize(counts); ++row) {
    for (Index k = 0; k < outputs; ++k) factors[slot(row, k)] += counts[row];
  }
  for (Index k = 0; k < outputs; ++k) {
    const std::span own(&factors[k * setup.classes], setup.classes);
    const double total = std::accumulate(own.begin(), own.end(), 0.0);
    const auto present = static_cast<double>(setup.classes - std::ranges::count(own, 0.0));
    for (double& factor : own) factor = total / (present * factor);
  }
  for (std::size_t i = 0; i < sample.rows.size(); ++i) {
    double factor = 1;
    for (Index k = 0; k < outputs; ++k) factor *= factors[slot(sample.rows[i], k)];
    sample.weights[i] *= factor;
  }
}

}  // namespace

RowDraws::RowDraws(const Bootstrap& bootstrap, Index rows)
    : bootstrap_(bootstrap),
      rows_(rows),
      guide_(bootstrap.cumulative.empty() ? 0 : std::bit_ceil<std::uint64_t>(rows)) {
  std::int32_t row = 0;
  for (std::size_t part = 0; part < guide_.size(); ++part) {
    const double start = static_cast<double>(part) / static_cast<double>(guide_.size());
    while (bootstrap.cumulative[row] <= start) ++row;
    guide_[part] = row;
  }
}

void RowDraws::count(const Context& context, std::uint32_t seed,
                     std::vector<std::uint32_t>& counts) const {
  // The last takes the draws that are out of range, so that no branch has to guess at them.
  counts.assign(rows_ + 1, bootstrap_.draws == 0 ? 1 : 0);
  RandomState random(seed);
  const auto rows = static_cast<std::uint32_t>(rows_);
  const std::uint32_t mask = std::bit_ceil(rows) - 1;
  for (Index drawn = 0; drawn < bootstrap_.draws;) {
    checkpoint(context);
    const Index end = std::min(drawn + (1 << 20), bootstrap_.draws);
    while (guide_.empty() && drawn < end) {
      const std::uint32_t row = std::min(random.next_word() & mask, rows);
      ++counts[row];
      drawn += static_cast<Index>(row < rows);
    }
    for (; drawn < end; ++drawn) {
      const double value = random.uniform();
      Index row = guide_[static_cast<Index>(value * static_cast<double>(guide_.size()))];
      while (bootstrap_.cumulative[row] <= value) ++row;
      ++counts[row];
    }
  }
  counts.pop_back();
}

void RowDraws::sample(const Context& context, const ForestSetup& setup, std::uint32_t seed,
                      std::vector<std::uint32_t>& counts, RowSample& sample) const {
  count(context, seed, counts);
  sample.rows.resize(rows_);
  sample.weights.resize(rows_);
  Index kept = 0;
  for (std::int32_t row = 0; row < rows_; ++row) {
    const double weight = counts[row] * value_or(setup.targets.weights, row, 1);
    sample.rows[kept] = row;
    sample.weights[kept] = weight;
    kept += static_cast<Index>(weight > 0);
  }
  if (kept == 0) throw InvalidInput("a tree has no row of positive weight");
  sample.rows.resize(kept);
  sample.weights.resize(kept);
  if (bootstrap_.balances_classes) balance_classes(setup, counts, sample);
  sample.weight = std::accumulate(sample.weights.begin(), sample.weights.end(), 0.0);
}

}  // namespace hasten::algorithms
