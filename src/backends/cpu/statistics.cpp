#include <atomic>
#include <cmath>

#include "backends/cpu/rows.hpp"
#include "backends/cpu/sparse_moments.hpp"
#include "core/constants.hpp"

namespace hasten::cpu {
namespace {

constexpr Index band_columns = 512;

/// One pass about the first row. If that proves far from a column's mean, another about the mean.
void band_moments(const Machine& machine, const DenseView& X, Doubles weights, Moments* out) {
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
  // One long column fills the lanes if it is read as several.
  constexpr Index folds = 16;
  if (X.columns == 1 && X.row_stride == 1 && X.rows >= 256 * folds && weights.empty()) {
    const Index rows = X.rows / folds;
    total = dense_moments(machine, X.slice_rows(rows * folds, X.rows % folds), {});
    for (const Moments& part : dense_moments(machine, {X.data, X.dtype, rows, folds, folds}, {}))
      total[0].merge(part);
    return total;
  }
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

class Statistics final : public StatisticsKernels {
 public:
  explicit Statistics(const Machine& machine) : machine_(machine) {}

  std::vector<Moments> moments(const Table& X, Doubles weights) override {
    return X.is_sparse() ? sparse_moments(machine_, X.sparse(), weights)
                         : dense_moments(machine_, X.dense(), weights);
  }

  std::vector<Moments> row_moments(const CsrView& X, Doubles weights) override {
    return sparse_row_moments(machine_, X, weights);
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
