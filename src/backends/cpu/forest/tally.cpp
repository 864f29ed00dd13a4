#include "backends/cpu/forest/tally.hpp"

#include <numbers>

namespace hasten::cpu {

Tally::Tally(const ForestRoutines& routines, const ForestSetup& setup)
    : routines_(routines),
      setup_(setup),
      outputs_(setup.targets.outputs),
      has_classes_(has_classes(setup.growth.criterion)),
      slot_of_class_(setup.width()),
      ends_(outputs_),
      shapes_(setup.width()),
      whole_(2 + 2 * setup.width()) {
  const Index most =
      std::clamp<Index>(std::min(16384 / setup.width(), setup.X.rows()), most_ranked, 1024);
  totals_.stride = round_up(most, 8) + padding;
  histogram_ = Buffer<Pair>(totals_.stride * (setup.width() + 1), Pair{});
  planes_ = Buffer<double>(totals_.stride * std::ssize(whole_), 1);
  buckets_ = Buffer<std::int32_t>(totals_.stride);
  totals_.planes = planes_.data();
  totals_.shapes = shapes_.data();
  totals_.has_deviations = !has_classes_;
}

void Tally::start(const RowSample& sample, LeafLimits<double> limits) {
  totals_.lightest_row = std::ranges::min(sample.weights);
  totals_.least_weight = std::max(limits.weight, std::numeric_limits<double>::min());
  totals_.least_count = static_cast<double>(limits.rows);
}

void Tally::enter(const OpenNode& node, const WeightedRows& rows) {
  whole_[0] = totals_.weight = node.summary.weight;
  whole_[1] = totals_.count = static_cast<double>(rows.size());
  if (has_classes_)
    enter_classes(node, rows);
  else
    enter_targets(node, rows);
}

void Tally::enter_classes(const OpenNode& node, const WeightedRows& rows) {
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
  noise_ = 0x1p-44 * weight * present;
  if (is_narrow()) {
    // The excess of one class is the lack of the other.
    shapes_[0].factor += shapes_[1].factor;
    totals_.sums = 1;
    const auto first = static_cast<double>(
        std::find_if(node.sums, node.sums + setup_.classes, std::identity()) - node.sums);
    Pair* amounts = amounts_.reserve(2 * rows.size());
    rows.for_each(setup_.targets, 0, [=](Index i, double own, double label) {
      static constexpr Pair classes[] = {{1, 0}, {0, 1}};
      amounts[2 * i] = Pair{own, 1};
      amounts[2 * i + 1] = own * classes[label > first ? 1 : 0];
    });
    return;
  }

  std::int32_t* slots = slots_.reserve(rows.size() * outputs_ + most_ranked);
  Pair* amounts = amounts_.reserve(rows.size());
  for (Index output = 0; output < outputs_; ++output) {
    const std::int32_t* slot_of = &slot_of_class_[output * setup_.classes];
    rows.for_each(setup_.targets, output,
                  [&, stride = outputs_](Index i, double own, double label) {
                    amounts[i] = Pair{own, 1};
                    slots[i * stride + output] = slot_of[static_cast<Index>(label)];
                  });
  }
}

void Tally::enter_targets(const OpenNode& node, const WeightedRows& rows) {
  const double weight = node.summary.weight;
  const bool is_poisson = setup_.growth.criterion == Criterion::poisson;
  sums_ = totals_.sums = static_cast<int>(outputs_);
  pairs_ = sums_ + 1;
  noise_ = 0;
  Pair* amounts = amounts_.reserve(rows.size() * pairs_);
  for (Index k = 0; k < outputs_; ++k) {
    const double mean = node.sums[k] / weight;
    double low = mean;
    double high = mean;
    rows.for_each(setup_.targets, k, [&, stride = pairs_](Index i, double own, double target) {
      amounts[i * stride] = Pair{own, 1};
      amounts[i * stride + 1 + k] = Pair{target, std::abs(target - mean)} * own;
      low = at_most(low, target);
      high = at_least(high, target);
    });
    // Rounding in the sums must not pass for rows of great weight.
    const double least_gap = 0x1p-16 * std::max(high, -low) + 1e-150;
    shapes_[k] = {mean, is_poisson ? std::numbers::log2e / mean : 1, 1 / (high - mean + least_gap),
                  1 / (mean - low + least_gap)};
    whole_[2 + k] = node.sums[k];
    noise_ += is_poisson ? 0x1p-38 * node.sums[k] : 0x1p-44 * node.sums[k] * mean;
  }
  noise_ += 0x1p-44 * weight * std::abs(node.summary.impurity) * static_cast<double>(outputs_);
}

void Tally::fill_by_places(const KeyList& list, const Buckets& buckets) {
  Pair* histogram = histogram_.data();
  const std::int32_t* slots = slots_.data();
  const Pair* amounts = amounts_.data();
  const Index outputs = outputs_;
  const Index pairs = pairs_;
  const auto for_each_row = [=](const auto& add) {
    for (Index i = 0; i < list.count; ++i)
      add(histogram + buckets.of(list.keys[i]) * pairs,
          list.places != nullptr ? list.places[i] : i);
  };
  if (is_narrow()) {
    for_each_row([=](Pair* own, Index place) {
      for (Index k = 0; k < 2; ++k) own[k] += amounts[place * 2 + k];
    });
  } else if (has_classes_ && outputs == 1) {
    for_each_row([=](Pair* own, Index place) { own[slots[place]] += amounts[place]; });
  } else if (has_classes_) {
    for_each_row([=](Pair* own, Index place) {
      for (Index k = 0; k < outputs; ++k) own[slots[place * outputs + k]] += amounts[place];
    });
  } else {
    for_each_row([=](Pair* own, Index place) {
      for (Index k = 0; k < pairs; ++k) own[k] += amounts[place * pairs + k];
    });
  }
}

void Tally::fill_in_order(const KeyList& list, const Buckets& buckets) {
  // With very few buckets, rows take turns among four copies, so that none waits for the last.
  const Index size = buckets.count <= 8 && list.count > 32 ? buckets.count * pairs_ : 0;
  routines_.add_rows({list.keys, list.count, buckets.low, buckets.shift, static_cast<int>(pairs_),
                      static_cast<int>(size), is_narrow() ? nullptr : slots_.data(), amounts(),
                      reinterpret_cast<double*>(histogram_.data())});
  for (Index i = 0; i < size; ++i) {
    for (Index copy = 1; copy < 4; ++copy)
      histogram_[i] += std::exchange(histogram_[copy * size + i], Pair{});
  }
}

void Tally::run_narrow(Index buckets) {
  const Index stride = totals_.stride;
  double* planes = planes_.data();
  std::int32_t* numbers = buckets_.data();
  Pair* histogram = histogram_.data();
  Pair rows{planes[0], planes[stride]};
  Pair sums{planes[2 * stride], planes[3 * stride]};
  Index next = 1;
  for (Index bucket = 0; bucket < buckets; ++bucket) {
    const Pair own = std::exchange(histogram[2 * bucket], Pair{});
    rows += own;
    sums += std::exchange(histogram[2 * bucket + 1], Pair{});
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
  if (list.places == nullptr && outputs_ == 1 && list.count > 12)
    fill_in_order(list, buckets);
  else
    fill_by_places(list, buckets);
  for (Index plane = 0, count = planes(); plane < count; ++plane)
    planes_[plane * totals_.stride] = start != nullptr ? start[plane] : 0;
  if (is_narrow())
    run_narrow(buckets.count);
  else
    run_pairs(buckets.count);
}

void Tally::add_up_to_each(const KeyList& list) {
  routines_.sum_up_to_each(list.keys, list.count, amounts(), planes_.data() + 1, totals_.stride);
  totals_.last = list.count;
}

}  // namespace hasten::cpu
