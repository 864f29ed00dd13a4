#include "backends/cpu/forest/tally.hpp"

#include <numbers>

namespace hasten::cpu {
namespace {

/// With very few buckets, rows take turns among copies, so that each need not wait for the last.
constexpr int copies = 4;

}  // namespace

Tally::Tally(const ForestSetup& setup)
    : setup_(setup),
      outputs_(setup.targets.outputs),
      has_classes_(has_classes(setup.growth.criterion)),
      slot_of_class_(setup.width()),
      ends_(outputs_),
      shapes_(setup.width()),
      whole_(2 + 2 * setup.width()) {
  const Index most = std::clamp<Index>(std::min(16384 / setup.width(), setup.X.rows()), most_ranked, 1024);
  totals_.stride = round_up(most, 8) + padding;
  histogram_ = Buffer<Pair>(totals_.stride * (setup.width() + 1), Pair{});
  planes_ = Buffer<double>(totals_.stride * std::ssize(whole_), 1);
  buckets_ = Buffer<std::int32_t>(totals_.stride);
  totals_.planes = planes_.data();
  totals_.shapes = shapes_.data();
  totals_.has_deviations = !has_classes_;
}

void Tally::enter(const OpenNode& node, std::span<const std::int32_t> rows, const double* weights,
                  LeafLimits<double> limits) {
  weights_ = weights;
  whole_[0] = totals_.weight = node.summary.weight;
  whole_[1] = totals_.count = static_cast<double>(rows.size());
  totals_.least_weight = std::max(limits.weight, std::numeric_limits<double>::min());
  totals_.least_count = static_cast<double>(limits.rows);
  if (has_classes_)
    enter_classes(node, rows);
  else
    enter_targets(node, rows);
}

void Tally::enter_classes(const OpenNode& node, std::span<const std::int32_t> rows) {
  const double weight = node.summary.weight;
  const auto outputs = static_cast<double>(outputs_);
  std::int32_t present = 0;
  for (Index output = 0, k = 0; output < outputs_; ends_[output++] = present) {
    for (; k < (output + 1) * setup_.classes; ++k) {
      if (node.sums[k] == 0) continue;
      const double mean = node.sums[k] / weight;
      const bool is_gini = setup_.growth.criterion == Criterion::gini;
      shapes_[present] = {mean, (is_gini ? 1 : std::numbers::log2e / mean) / outputs,
                          mean < 1 ? 1 / (1 - mean) : 0, 1 / mean};
      whole_[2 + present] = node.sums[k];
      slot_of_class_[k] = present++;
    }
  }
  pairs_ = sums_ = totals_.sums = present;
  if (present == 2 && outputs_ == 1) {
    // The excess of one class is the lack of the other.
    shapes_[0].factor += shapes_[1].factor;
    totals_.sums = 1;
  }
  noise_ = 0x1p-44 * weight * present;

  std::int32_t* slots = slots_.reserve(std::ssize(rows) * outputs_);
  double lightest = weight;
  for (Index output = 0; output < outputs_; ++output) {
    const double* labels = setup_.targets.values.data() + output;
    const std::int32_t* slot_of = &slot_of_class_[output * setup_.classes];
    for (Index i = 0; i < std::ssize(rows); ++i) {
      slots[i * outputs_ + output] = slot_of[static_cast<Index>(labels[rows[i] * outputs_])];
      lightest = std::min(lightest, weights_[i]);
    }
  }
  totals_.lightest_row = lightest;
}

void Tally::enter_targets(const OpenNode& node, std::span<const std::int32_t> rows) {
  const double weight = node.summary.weight;
  const bool is_poisson = setup_.growth.criterion == Criterion::poisson;
  sums_ = totals_.sums = static_cast<int>(outputs_);
  pairs_ = sums_ + 1;
  noise_ = 0;
  Pair* amounts = amounts_.reserve(std::ssize(rows) * outputs_);
  double lightest = weight;
  for (Index k = 0; k < outputs_; ++k) {
    const double* targets = setup_.targets.values.data() + k;
    const double mean = node.sums[k] / weight;
    double low = mean;
    double high = mean;
    for (Index i = 0; i < std::ssize(rows); ++i) {
      const double target = targets[rows[i] * outputs_];
      amounts[i * outputs_ + k] = Pair{target, std::abs(target - mean)} * weights_[i];
      low = std::min(low, target);
      high = std::max(high, target);
      lightest = std::min(lightest, weights_[i]);
    }
    // Rounding in the sums must not pass for rows of great weight.
    const double least_gap = 0x1p-16 * std::max(high, -low) + 1e-150;
    shapes_[k] = {mean, is_poisson ? std::numbers::log2e / mean : 1, 1 / (high - mean + least_gap),
                  1 / (mean - low + least_gap)};
    whole_[2 + k] = node.sums[k];
    noise_ += is_poisson ? 0x1p-38 * node.sums[k] : 0x1p-44 * node.sums[k] * mean;
  }
  noise_ += 0x1p-44 * weight * std::abs(node.summary.impurity) * static_cast<double>(outputs_);
  totals_.lightest_row = lightest;
}

template <bool Listed, int Copies>
void Tally::fill(const KeyList& list, const Buckets& buckets) {
  Pair* histogram = histogram_.data();
  const double* weights = weights_;
  const std::int32_t* slots = slots_.data();
  const Pair* amounts = amounts_.data();
  const auto for_each_row = [=](Index pairs, const auto& add) {
    for (Index i = 0; i < list.count; ++i) {
      const Index place = Listed ? list.places[i] : i;
      const Index bucket = buckets.of(list.keys[i]) + i % Copies * buckets.count;
      add(histogram + bucket * pairs, place, Pair{weights[place], 1});
    }
  };
  const Index outputs = outputs_;
  if (has_classes_ && outputs == 1) {
    for_each_row(pairs_, [=](Pair* own, Index place, Pair row) { own[slots[place]] += row; });
  } else if (has_classes_) {
    for_each_row(pairs_, [=](Pair* own, Index place, Pair row) {
      for (Index k = 0; k < outputs; ++k) own[slots[place * outputs + k]] += row;
    });
  } else if (outputs == 1) {
    for_each_row(2, [=](Pair* own, Index place, Pair row) {
      own[0] += row;
      own[1] += amounts[place];
    });
  } else {
    for_each_row(pairs_, [=](Pair* own, Index place, Pair row) {
      own[0] += row;
      for (Index k = 0; k < outputs; ++k) own[1 + k] += amounts[place * outputs + k];
    });
  }
  const Index size = buckets.count * pairs_;
  for (Index copy = 1; copy < Copies; ++copy) {
    for (Index i = 0; i < size; ++i) histogram[i] += std::exchange(histogram[copy * size + i], Pair{});
  }
}

template <bool Classes>
void Tally::run_two_pairs(Index buckets) {
  const Index stride = totals_.stride;
  double* planes = planes_.data();
  std::int32_t* numbers = buckets_.data();
  Pair* histogram = histogram_.data();
  Pair rows{planes[0], planes[stride]};
  Pair sums{planes[2 * stride], planes[3 * stride]};
  Index next = 1;
  for (Index bucket = 0; bucket < buckets; ++bucket) {
    const Pair first = std::exchange(histogram[2 * bucket], Pair{});
    const Pair second = std::exchange(histogram[2 * bucket + 1], Pair{});
    const Pair own = Classes ? first + second : first;
    rows += own;
    sums += Classes ? Pair{first[0], second[0]} : second;
    planes[next] = rows[0];
    planes[stride + next] = rows[1];
    planes[2 * stride + next] = sums[0];
    planes[3 * stride + next] = sums[1];
    numbers[next] = static_cast<std::int32_t>(bucket);
    next += static_cast<Index>(own[0] > 0);
  }
  totals_.last = next - 1;
}

void Tally::run_pairs(Index buckets) {
  const Index stride = totals_.stride;
  const Index counted = has_classes_ ? ends_[0] : 1;
  double* planes = planes_.data();
  Pair rows{planes[0], planes[stride]};
  Index next = 1;
  for (Index bucket = 0; bucket < buckets; ++bucket) {
    Pair* pairs = &histogram_[bucket * pairs_];
    Pair own = pairs[0];
    for (Index k = 1; k < counted; ++k) own += pairs[k];
    rows += own;
    planes[next] = rows[0];
    planes[stride + next] = rows[1];
    buckets_[next] = static_cast<std::int32_t>(bucket);
    if (!has_classes_) *pairs++ = Pair{};
    double* sum = planes + 2 * stride + next;
    for (Index k = 0; k < sums_; ++k, sum += stride) {
      const Pair part = std::exchange(pairs[k], Pair{});
      sum[0] = sum[-1] + part[0];
      if (!has_classes_) sum[sums_ * stride] = sum[sums_ * stride - 1] + part[1];
    }
    next += static_cast<Index>(own[0] > 0);
  }
  totals_.last = next - 1;
}

void Tally::add_up(const KeyList& list, const Buckets& buckets, const double* start) {
  if (list.places != nullptr)
    fill<true, 1>(list, buckets);
  else if (buckets.count <= 8 && list.count > 32)
    fill<false, copies>(list, buckets);
  else
    fill<false, 1>(list, buckets);
  for (Index plane = 0, count = planes(); plane < count; ++plane)
    planes_[plane * totals_.stride] = start != nullptr ? start[plane] : 0;
  if (pairs_ != 2 || outputs_ != 1)
    run_pairs(buckets.count);
  else if (has_classes_)
    run_two_pairs<true>(buckets.count);
  else
    run_two_pairs<false>(buckets.count);
}

}  // namespace hasten::cpu
