#include <array>
#include <atomic>
#include <cmath>

#include "backends/cpu/rows.hpp"
#include "core/linalg.hpp"

namespace hasten::cpu {
namespace {

constexpr Index band_columns = 512;

/// One pass about the first row. If that proves far from a column's mean, another about the mean.
void band_moments(const Machine& machine, const DenseView& X, Doubles weights, Moments* out) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Index step = round_up(X.columns, 8);
  const Buffer<double> arrays(7 * step, 0);
  double* origin = arrays.data();
  const MomentSums sums{origin,
                        origin + step,
                        origin + 2 * step,
                        origin + 3 * step,
                        origin + 4 * step,
                        origin + 5 * step,
                        origin + 6 * step};
  copy_on_host(X.slice_rows(0, 1), row_major(origin, 1, X.columns));
  std::replace_if(origin, origin + step, [](double value) { return !std::isfinite(value); }, 0);
  bool cancels = true;
  for (int attempt = 0; cancels && attempt < 8; ++attempt) {
    std::fill_n(sums.weight, 3 * step, 0);
    std::fill_n(sums.minimum, step, infinity);
    std::fill_n(sums.maximum, step, -infinity);
    machine.routines.columns.add_moments(X, weights.empty() ? nullptr : weights.data(), sums);
    cancels = false;
    for (Index j = 0; j < X.columns; ++j) {
      out[j] = {.weight = sums.weight[j],
                .origin = origin[j],
                .minimum = sums.minimum[j],
                .maximum = sums.maximum[j],
                .has_nan = sums.missing[j] != 0};
      out[j].set_deviations(sums.deviations[j], sums.squares[j]);
      if (out[j].squares < 1e-3 * sums.squares[j] && out[j].mean() != origin[j]) {
        origin[j] = out[j].mean();
        cancels = true;
      }
    }
  }
}

std::vector<Moments> dense_moments(const Machine& machine, const DenseView& X, Doubles weights) {
  std::vector<Moments> total(X.columns);
  const Chunks bands{X.columns, band_columns};
  const Chunks strips = chunks_by_cost(X.rows, std::min(X.columns, band_columns) / 2 + 4, 512);
  struct Partial {
    Index first_column;
    std::vector<Moments> columns;
  };
  ordered_reduce(
      machine.context, {strips.count() * bands.count(), 1},
      [&](Range task, int) {
        const Range rows = strips[task.first / bands.count()];
        const Range band = bands[task.first % bands.count()];
        Partial partial{band.first, std::vector<Moments>(band.count)};
        band_moments(machine,
                     X.slice_rows(rows.first, rows.count).slice_columns(band.first, band.count),
                     slice(weights, rows.first, rows.count), partial.columns.data());
        return partial;
      },
      [&](const Partial& partial) {
        Index j = partial.first_column;
        for (const Moments& column : partial.columns) total[j++].merge(column);
      });
  return total;
}

/// A column's stored values in a strip of rows, about the heaviest of them.
struct StoredSums {
  double origin = 0;
  double heaviest = 0;
  double weight = 0;
  double deviations = 0;
  double squares = 0;
  double minimum = std::numeric_limits<double>::infinity();
  double maximum = -std::numeric_limits<double>::infinity();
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
    if (count == 0 && size > 0) return {.weight = total_weight, .minimum = 0, .maximum = 0};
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

/// Adds the entries in a band of columns. They are listed first, which needs no branch and lets
/// their sums be fetched ahead of time.
template <class T>
void add_entries(const CsrView& X, Doubles weights, Range band, StoredSums* stored) {
  constexpr Index batch = 512;
  constexpr Index distance = 16;
  const auto* values = static_cast<const T*>(X.values);
  std::array<Index, batch> listed{};
  std::array<std::uint32_t, batch> columns{};
  Index row = 0;
  for (Index first = X.offsets[0], end = X.offsets[X.rows]; first < end; first += batch) {
    Index count = 0;
    for (Index e = first, last = std::min(first + batch, end); e < last; ++e) {
      listed[count] = e;
      columns[count] = static_cast<std::uint32_t>(X.indices[e] - band.first);
      count += columns[count] < band.count ? 1 : 0;
    }
    for (Index k = 0; k < count; ++k) {
      if (k + distance < count) prefetch(stored + columns[k + distance], sizeof(StoredSums) - 16);
      while (!weights.empty() && listed[k] >= X.offsets[row + 1]) ++row;
      stored[columns[k]].add(values[listed[k]], value_or(weights, row, 1));
    }
  }
}

std::vector<Moments> strip_moments(const Context& context, const CsrView& X, Doubles weights) {
  std::vector<Moments> columns(X.columns);
  const double total_weight = weights.empty() ? static_cast<double>(X.rows) : sum(weights);
  const Chunks bands{X.columns, std::max<Index>(Index{1} << 15, ceil_div(X.columns, 4))};
  parallel_for(context, bands, [&](Range band, int) {
    const Buffer<StoredSums> stored(band.count, {});
    with_type(X.dtype, [&]<class T>(T) { add_entries<T>(X, weights, band, stored.data()); });
    for (Index j = 0; j < band.count; ++j)
      columns[band.first + j] = stored[j].with_zeros(X.rows, total_weight);
  });
  return columns;
}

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

class Statistics final : public StatisticsKernels {
 public:
  explicit Statistics(const Machine& machine) : machine_(machine) {}

  std::vector<Moments> moments(const Table& X, Doubles weights) override {
    return X.is_sparse() ? sparse_moments(machine_, X.sparse(), weights)
                         : dense_moments(machine_, X.dense(), weights);
  }

  std::vector<Moments> row_moments(const CsrView& X, Doubles weights) override {
    std::vector<Moments> rows(X.rows);
    const double total_weight = weights.empty() ? static_cast<double>(X.columns) : sum(weights);
    parallel_for(machine_.context, chunks_by_cost(X.rows, 4 * values_per_row(X) + 16),
                 [&](Range chunk, int) {
                   for (Index i = chunk.first; i < chunk.end(); ++i) {
                     StoredSums stored;
                     for_each_entry(X, i, [&](Index j, double value) {
                       stored.add(value, value_or(weights, j, 1));
                     });
                     rows[i] = stored.with_zeros(X.columns, total_weight);
                   }
                 });
    return rows;
  }

  bool all_finite(const Table& X, bool allow_nan) override {
    DenseView values = X.is_sparse() ? stored_values(X.sparse()) : X.dense();
    if (values.is_contiguous())
      values = {values.data, values.dtype, 1, values.rows * values.columns};
    else if (values.row_stride == 1)
      values = values.transposed();
    const Chunks strips = chunks_by_cost(values.rows, values.columns / 4 + 8);
    const Chunks bands{values.columns, Index{1} << 19};
    std::atomic<bool> finite = true;
    PerWorker<Buffer<char>> scratch(machine_.context);
    parallel_for(machine_.context, strips.count() * bands.count(), [&](Index task, int worker) {
      const Range rows = strips[task / bands.count()];
      const Range band = bands[task % bands.count()];
      const DenseView part = with_contiguous_rows(
          values.slice_rows(rows.first, rows.count).slice_columns(band.first, band.count),
          scratch[worker]);
      for (Index i = 0; i < part.rows; ++i) {
        if (!machine_.rows(part.dtype).all_finite(part.address(i, 0), part.columns, allow_nan))
          finite = false;
      }
    });
    return finite;
  }

 private:
  Machine machine_;
};

}  // namespace

std::unique_ptr<StatisticsKernels> statistics_kernels(const Machine& machine) {
  return std::make_unique<Statistics>(machine);
}

}  // namespace hasten::cpu
