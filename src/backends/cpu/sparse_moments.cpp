#include "backends/cpu/sparse_moments.hpp"

#include <array>
#include <cmath>

#include "backends/cpu/rows.hpp"
#include "core/constants.hpp"
#include "core/linalg.hpp"

namespace hasten::cpu {
namespace {

/// A column's stored values, summed about zero. Its implicit zeros nearly always keep the mean
/// small beside the spread, and then nothing cancels.
struct PlainSums {
  double sum = 0;
  double squares = 0;
  double minimum = infinity;
  double maximum = -infinity;
  Index count = 0;

  void add(double value, double row_weight) {
    ++count;
    sum += row_weight * value;
    squares += row_weight * value * value;
    minimum = std::min(minimum, value);
    maximum = std::max(maximum, value);
  }

  /// False if the sums cancel, or hold a value that is not finite.
  bool with_zeros(Index size, double total_weight, Moments& moments) const {
    const double low = std::min(minimum, 0.0);
    const double high = std::max(maximum, 0.0);
    moments.weight = total_weight;
    moments.minimum = count < size ? low : minimum;
    moments.maximum = count < size ? high : maximum;
    moments.set_deviations(sum, squares);
    return moments.squares >= 1e-3 * squares && std::isfinite(squares);
  }
};

/// The same about the heaviest value, with NaN left out: slower, and right for any column.
struct StoredSums {
  double origin = 0;
  double heaviest = 0;
  double weight = 0;
  double deviations = 0;
  double squares = 0;
  double minimum = infinity;
  double maximum = -infinity;
  Index count = 0;
  double missing_weight = 0;
  bool has_nan = false;

  void add(double value, double row_weight) {
    ++count;
    if (std::isnan(value)) {
      missing_weight += row_weight;
      has_nan = true;
      return;
    }
    if (std::abs(row_weight) > Moments::far_heavier * heaviest) {
      const double gap = origin - value;
      squares += gap * (2 * deviations + weight * gap);
      deviations += weight * gap;
      origin = value;
      heaviest = std::abs(row_weight);
    }
    const double deviation = value - origin;
    weight += row_weight;
    deviations += row_weight * deviation;
    squares += row_weight * deviation * deviation;
    minimum = std::min(minimum, value);
    maximum = std::max(maximum, value);
  }

  /// With the implicit zeros that make up `size` values of `total_weight`.
  [[nodiscard]] Moments with_zeros(Index size, double total_weight) const {
    Moments moments{.weight = weight,
                    .origin = origin,
                    .minimum = minimum,
                    .maximum = maximum,
                    .has_nan = has_nan};
    moments.set_deviations(deviations, squares);
    if (count < size)
      moments.merge({.weight = total_weight - weight - missing_weight, .minimum = 0, .maximum = 0});
    return moments;
  }
};

/// Sums the entries in a band of columns. They are listed first, which needs no branch and lets
/// their sums be fetched ahead of time.
template <class Sums, class T>
void add_entries(const CsrView& X, Doubles weights, Range band, Sums* sums) {
  constexpr Index batch = 512;
  constexpr Index distance = 16;
  const auto* values = static_cast<const T*>(X.values);
  const std::int32_t* indices = X.indices;
  std::array<Index, batch> listed{};
  Index row = 0;
  for (Index first = X.offsets[0], end = X.offsets[X.rows]; first < end; first += batch) {
    Index count = 0;
    for (Index e = first, last = std::min(first + batch, end); e < last; ++e) {
      listed[count] = e;
      count += static_cast<std::uint32_t>(indices[e] - band.first) < band.count ? 1 : 0;
    }
    const auto sums_of = [&](Index k) { return sums + (indices[listed[k]] - band.first); };
    for (Index k = 0; k < count; ++k) {
      if (k + distance < count) prefetch(sums_of(k + distance), sizeof(Sums));
      while (!weights.empty() && listed[k] >= X.offsets[row + 1]) ++row;
      sums_of(k)->add(values[listed[k]], value_or(weights, row, 1));
    }
  }
}

template <class Sums>
const Sums* sum_band(const CsrView& X, Doubles weights, Range band, Buffer<Sums>& scratch) {
  Sums* sums = scratch.reserve(band.count);
  std::fill_n(sums, band.count, Sums{});
  with_type(X.dtype, [&]<class T>(T) { add_entries<Sums, T>(X, weights, band, sums); });
  return sums;
}

std::vector<Moments> strip_moments(const Context& context, const CsrView& X, Doubles weights) {
  auto columns = large_vector<Moments>(X.columns);
  const double total_weight = weights.empty() ? static_cast<double>(X.rows) : sum(weights);
  const Chunks bands{X.columns, std::max<Index>(Index{1} << 15, ceil_div(X.columns, 4))};
  PerWorker<Buffer<PlainSums>> scratch(context);
  parallel_for(context, bands, [&](Range band, int worker) {
    const PlainSums* plain = sum_band(X, weights, band, scratch[worker]);
    Range again{0, 0};
    for (Index j = band.first; j < band.end(); ++j) {
      if (plain[j - band.first].with_zeros(X.rows, total_weight, columns[j])) continue;
      if (again.count == 0) again.first = j;
      again.count = j + 1 - again.first;
    }
    if (again.count == 0) return;
    Buffer<StoredSums> storage;
    const StoredSums* stored = sum_band(X, weights, again, storage);
    for (Index j = 0; j < again.count; ++j) {
      columns[again.first + j] = stored[j].with_zeros(X.rows, total_weight);
    }
  });
  return columns;
}

}  // namespace

std::vector<Moments> sparse_moments(const Machine& machine, const CsrView& X, Doubles weights) {
  std::vector<Moments> total;
  // Each strip pays for every column, so it must hold many values for each.
  const Index values = std::max<Index>(32 * X.columns, Index{1} << 17);
  ordered_reduce(
      machine.context, {X.rows, ceil_div(values, values_per_row(X))},
      [&](Range rows, int) {
        return strip_moments(machine.context, X.slice_rows(rows.first, rows.count),
                             slice(weights, rows.first, rows.count));
      },
      [&](std::vector<Moments> partial) {
        for (Index j = 0; j < std::ssize(total); ++j) total[j].merge(partial[j]);
        if (total.empty()) total = std::move(partial);
      });
  total.resize(X.columns);
  return total;
}

std::vector<Moments> sparse_row_moments(const Machine& machine, const CsrView& X, Doubles weights) {
  auto rows = large_vector<Moments>(X.rows);
  const double total_weight = weights.empty() ? static_cast<double>(X.columns) : sum(weights);
  parallel_for(
      machine.context, chunks_by_cost(X.rows, 4 * values_per_row(X) + 16), [&](Range chunk, int) {
        for (Index i = chunk.first; i < chunk.end(); ++i) {
          StoredSums stored;
          for_each_entry(
              X, i, [&](Index j, double value) { stored.add(value, value_or(weights, j, 1)); });
          rows[i] = stored.with_zeros(X.columns, total_weight);
        }
      });
  return rows;
}

}  // namespace hasten::cpu
