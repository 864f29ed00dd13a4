#include <atomic>
#include <cmath>

#include "backends/cpu/rows.hpp"

namespace hasten::cpu {
namespace {

constexpr double nothing_to_subtract = 0.0;
constexpr double nothing_to_add = -0.0;  // Adding +0 would lose the sign of -0.

/// The first row of `in`, to the first row of `out`, with one `factor` for every value.
ScaleRun run_between(const DenseView& in, const MutableDenseView& out, const Scaling& scaling,
                     const double* factor) {
  return {in.data,
          in.column_stride,
          in.dtype,
          out.data,
          out.column_stride,
          out.dtype,
          in.columns,
          &nothing_to_subtract,
          factor,
          &nothing_to_add,
          true,
          scaling.divide,
          scaling.low,
          scaling.high};
}

/// A scaling's arrays in full, `repeats` times over, and padded to whole vectors.
struct ColumnParameters {
  std::vector<double> subtract;
  std::vector<double> factor;
  std::vector<double> add;
  Scaling rest;

  ColumnParameters(const Scaling& scaling, Index columns, Index repeats, DType out_type)
      : rest(scaling) {
    const auto expand = [&](Doubles given, double neutral) {
      std::vector<double> values(columns * repeats + 8, neutral);
      for (Index i = 0; i < repeats; ++i) std::ranges::copy(given, values.begin() + i * columns);
      return values;
    };
    subtract = expand(scaling.subtract, nothing_to_subtract);
    factor = expand(scaling.factor, 1);
    add = expand(scaling.add, nothing_to_add);
    // The reciprocal's rounding error vanishes in a float32 result.
    if (scaling.divide && out_type == DType::float32) {
      for (double& value : factor) value = 1 / value;
      rest.divide = false;
    }
  }

  [[nodiscard]] ScaleRun run(const DenseView& in, const MutableDenseView& out, Index column,
                             bool uniform) const {
    ScaleRun result = run_between(in, out, rest, &factor[column]);
    result.subtract = &subtract[column];
    result.add = &add[column];
    result.uniform = uniform;
    return result;
  }
};

class ScalingOnCpu final : public ScalingKernels {
 public:
  explicit ScalingOnCpu(const Machine& machine) : machine_(machine) {}

  bool scale_columns(const Table& X, const Scaling& scaling, const MutableDenseView& out) override {
    if (X.is_sparse()) return scale_sparse_columns(X.sparse(), scaling, out);
    const DenseView& in = X.dense();
    const bool down_columns = in.rows > 8 && std::abs(out.row_stride) < std::abs(out.column_stride);
    return down_columns ? scale_down_columns(in, scaling, out) : scale_along_rows(in, scaling, out);
  }

  bool scale_rows(const CsrView& X, const Scaling& scaling, const MutableDenseView& out) override {
    return for_sparse_rows(X, out, [&](Index i, const DenseView& in, const MutableDenseView& to) {
      const double factor = value_or(scaling.factor, i, 1);
      return scale(run_between(in, to, scaling, &factor));
    });
  }

  bool normalize_rows(const Table& X, Norm kind, const MutableDenseView& out) override {
    const double negligible = X.is_sparse() ? 0 : negligible_norm(X.dtype());
    const bool divide = out.dtype == DType::float64;
    const RowRoutines& routines = machine_.rows(X.dtype());
    const auto factor_for = [&](double norm) {
      const double divisor = norm < negligible || norm == 0 ? 1 : norm;
      return divide ? divisor : 1 / divisor;
    };
    const auto normalize = [&](Index, const DenseView& in, const MutableDenseView& to) {
      const double norm = routines.norm(in.data, kind, in.columns);
      const double factor = factor_for(norm);
      return scale(run_between(in, to, {.divide = divide}, &factor)) && !std::isnan(norm);
    };
    if (X.is_sparse()) return for_sparse_rows(X.sparse(), out, normalize);
    const DenseView& in = X.dense();
    PerWorker<Buffer<char>> scratch(machine_.context);
    const Index group = std::max<Index>(16, (out.column_stride == 1 ? 4096 : 16384) / in.columns);
    return all_of(row_chunks(in.rows, in.columns + 32, out.dtype), [&](Range rows, int worker) {
      bool valid = true;
      ColumnParameters per_row({.divide = divide}, out.column_stride == 1 ? 0 : group, 1,
                               out.dtype);
      for (Index first = rows.first; first < rows.end(); first += group) {
        const DenseView source = in.slice_rows(first, std::min(group, rows.end() - first));
        const DenseView part = with_contiguous_rows(source, scratch[worker]);
        const MutableDenseView target = out.slice_rows(first, part.rows);
        if (out.column_stride == 1) {
          for (Index i = 0; i < part.rows; ++i)
            valid &= normalize(i, part.slice_rows(i, 1), target.slice_rows(i, 1));
          continue;
        }
        for (Index i = 0; i < part.rows; ++i) {
          const double norm = routines.norm(part.address(i, 0), kind, part.columns);
          per_row.factor[i] = factor_for(norm);
          valid &= !std::isnan(norm);
        }
        for (Index j = 0; j < part.columns; ++j) {
          valid &= scale(per_row.run(source.transposed().slice_rows(j, 1),
                                     target.transposed().slice_rows(j, 1), 0, false));
        }
      }
      return valid;
    });
  }

 private:
  [[nodiscard]] bool scale(const ScaleRun& run) const {
    return machine_.routines.columns.scale(run);
  }

  static Chunks row_chunks(Index rows, Index values, DType dtype, Index multiple = 1) {
    return output_chunks(rows, values * size_of(dtype), values, multiple);
  }

  template <class Task>
  [[nodiscard]] bool all_of(const Chunks& chunks, const Task& task) const {
    std::atomic<bool> valid = true;
    parallel_for(machine_.context, chunks, [&](Range range, int worker) {
      if (!task(range, worker)) valid = false;
    });
    return valid;
  }

  template <class Task>
  [[nodiscard]] bool for_sparse_rows(const CsrView& X, const MutableDenseView& out,
                                     const Task& task) const {
    return all_of(row_chunks(X.rows, values_per_row(X) + 16, X.dtype), [&](Range rows, int) {
      bool valid = true;
      for (Index i = rows.first; i < rows.end(); ++i) {
        const DenseView in = stored_values(X.slice_rows(i, 1));
        valid &= task(i, in, out.slice_columns(X.offsets[i] - X.offsets[0], in.columns));
      }
      return valid;
    });
  }

  [[nodiscard]] bool scale_along_rows(const DenseView& in, const Scaling& scaling,
                                      const MutableDenseView& out) const {
    // Short contiguous rows are taken many at a time, as one long one.
    const bool joins = in.is_row_major() && out.is_row_major() && in.columns < 256;
    const Index joined =
        joins ? std::min(round_up(ceil_div(256, in.columns), 8), std::max<Index>(in.rows, 1)) : 1;
    const ColumnParameters parameters(scaling, in.columns, joined, out.dtype);
    return all_of(row_chunks(in.rows, in.columns, out.dtype, joined), [&](Range rows, int) {
      bool valid = true;
      for (Index i = rows.first; i < rows.end(); i += joined) {
        ScaleRun run = parameters.run(in.slice_rows(i, 1), out.slice_rows(i, 1), 0, false);
        run.size *= std::min(joined, rows.end() - i);
        if (joins) run.in_stride = run.out_stride = 1;
        valid &= scale(run);
      }
      return valid;
    });
  }

  [[nodiscard]] bool scale_down_columns(const DenseView& in, const Scaling& scaling,
                                        const MutableDenseView& out) const {
    const ColumnParameters parameters(scaling, in.columns, 1, out.dtype);
    return all_of(row_chunks(in.rows * in.columns, 1, out.dtype), [&](Range values, int) {
      bool valid = true;
      for (Index at = values.first; at < values.end();) {
        const Index column = at / in.rows;
        const Index first = at % in.rows;
        const Index count = std::min(in.rows - first, values.end() - at);
        valid &= scale(parameters.run(
            in.slice_rows(first, count).transposed().slice_rows(column, 1),
            out.slice_rows(first, count).transposed().slice_rows(column, 1), column, true));
        at += count;
      }
      return valid;
    });
  }

  [[nodiscard]] bool scale_sparse_columns(const CsrView& X, const Scaling& scaling,
                                          const MutableDenseView& out) const {
    return with_type(X.dtype, [&]<class T>(T) {
      const auto* in = static_cast<const T*>(stored_values(X).data);
      const std::int32_t* indices = X.indices + X.offsets[0];
      return all_of(row_chunks(X.stored(), 2, X.dtype), [&](Range entries, int) {
        const Scaling local = scaling;
        bool valid = true;
        for (Index e = entries.first; e < entries.end(); ++e) {
          const double factor = value_or(local.factor, indices[e], 1);
          valid &= !std::isinf(in[e]);
          const double value = local.divide ? in[e] / factor : in[e] * factor;
          static_cast<T*>(out.data)[e] =
              static_cast<T>(std::min(std::max(value, local.low), local.high));
        }
        return valid;
      });
    });
  }

  Machine machine_;
};

}  // namespace

std::unique_ptr<ScalingKernels> scaling_kernels(const Machine& machine) {
  return std::make_unique<ScalingOnCpu>(machine);
}

}  // namespace hasten::cpu
