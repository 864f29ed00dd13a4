// The shorter table is laid out once. Strips of the longer one pass it, a task each.
#include "backends/cpu/distances/routines.hpp"
#include "backends/cpu/packing.hpp"
#include "core/column_lists.hpp"
#include "kernels/distances.hpp"

namespace hasten::cpu {
namespace {

constexpr Index tile_rows = 8;

template <class T>
class DenseSums {
 public:
  /// A worker's strip of rows, and a tile of sums for each term.
  struct Strip {
    Buffer<T> rows;
    std::vector<double> sizes;
    Buffer<T> first;
    Buffer<double> second;
  };

  DenseSums(const Machine& machine, const PairwiseJob& job)
      : machine_(machine),
        job_(job),
        depth_(job.X.columns()),
        packer_(machine, {}, depth_),
        zeros_(depth_),
        // An odd number of cache lines, to spread the rows over the sets.
        stride_(round_up(depth_, 32) + 16),
        panel_step_(packer_.panel_step(depth_)),
        panels_(packer_.panels(job.Y.rows()) * panel_step_),
        sizes_(job.Y.rows()) {
    const Index lanes = machine.lanes<T>();
    PerWorker<Strip> strips(machine.context);
    const auto transpose = [&](Range run, int worker) {
      for (Index first = run.first; first < run.end(); first += lanes) {
        Strip& strip = strips[worker];
        load(job.Y, {first, std::min(lanes, run.end() - first)}, strip);
        std::ranges::copy(strip.sizes, &sizes_[first]);
        T* panel = &panels_[first / lanes * panel_step_];
        for (Index j = 0; j < depth_; ++j) {
          for (Index k = 0; k < lanes; ++k) panel[j * lanes + k] = strip.rows[k * stride_ + j];
        }
      }
    };
    parallel_for(machine.context, chunks_by_cost(job.Y.rows(), 4 * depth_, lanes), transpose);
  }

  /// As many columns as stay in the cache while a strip passes.
  [[nodiscard]] Index pass_width() const {
    return std::clamp<Index>((Index{256} << 10) / (depth_ * Index{sizeof(T)}) / 48, 1, 8) * 48;
  }

  void load(const Table& X, Range rows, Strip& strip) const {
    const Index padded = round_up(rows.count, 16);
    T* values = strip.rows.reserve(padded * stride_);
    packer_.to_rows(X.dense().slice_rows(rows.first, rows.count), 0, values, stride_);
    std::fill(values + rows.count * stride_, values + padded * stride_, T{0});
    strip.sizes.assign(rows.count, 0);
    for (Index i = 0; i < rows.count && job_.formula.first == Term::product; ++i) {
      const auto square_of = machine_.rows(dtype_of<T>).squared_distance;
      strip.sizes[i] =
          row_size(job_.formula, square_of(values + i * stride_, zeros_.data(), depth_));
    }
  }

  /// For up to `tile_rows` of the strip.
  void write(Strip& strip, Range rows, Range columns, double* out, Index step) const {
    const PairFormula<double>& formula = job_.formula;
    const Index width = pass_width();
    T* first = strip.first.reserve(tile_rows * width);
    RowProducts<T> sums{&strip.rows[rows.first * stride_],
                        stride_,
                        rows.count,
                        depth_,
                        &panels_[columns.first / machine_.lanes<T>() * panel_step_],
                        packer_.panels(columns.count),
                        panel_step_,
                        first,
                        width,
                        false,
                        Lookahead{}};
    if (formula.first == Term::product) {
      machine_.tiles<T>().row_products(sums);
    } else if constexpr (sizeof(T) == 8) {
      machine_.routines.pairwise.sum_terms(formula.first, formula.p, sums);
      sums.out = strip.second.reserve(tile_rows * width);
      machine_.routines.pairwise.sum_terms(formula.second, formula.p, sums);
    }
    const double* sizes = &sizes_[columns.first];
    for (Index i = 0; i < rows.count; ++i) {
      const double* second = formula.second == Term::none ? sizes : &strip.second[i * width];
      machine_.routines.pairwise.finish({formula, first + i * width, dtype_of<T>, second,
                                         strip.sizes[rows.first + i], sizes, columns.count,
                                         out + i * step});
    }
  }

 private:
  Machine machine_;
  const PairwiseJob& job_;
  Index depth_;
  Packer<T> packer_;
  std::vector<double> zeros_;
  Index stride_;
  Index panel_step_;
  Buffer<T> panels_;
  std::vector<double> sizes_;
};

/// Only the columns that both rows store are visited. Manhattan's distance is then the two rows'
/// magnitudes, less what those columns save.
class SparseSums {
 public:
  struct Strip {
    CsrView rows;
    std::vector<double> sums;
  };

  SparseSums(const Machine& machine, const PairwiseJob& job)
      : machine_(machine), job_(job), by_feature_(machine.context, job.Y.sparse()) {
    sizes_.reserve(job.Y.rows());
    for (Index row = 0; row < job.Y.rows(); ++row)
      sizes_.push_back(size_of_row(job.Y.sparse(), row));
  }

  [[nodiscard]] Index pass_width() const { return std::min<Index>(job_.Y.rows(), 1 << 15); }

  static void load(const Table& X, Range rows, Strip& strip) {
    strip.rows = X.sparse().slice_rows(rows.first, rows.count);
  }

  void write(Strip& strip, Range rows, Range columns, double* out, Index step) const {
    const double* sizes = &sizes_[columns.first];
    for (Index i = rows.first; i < rows.end(); ++i, out += step) {
      strip.sums.assign(columns.count, 0);
      double* sums = strip.sums.data();
      const double own = size_of_row(strip.rows, i);
      if (job_.formula.first == Term::product) {
        add_shared(strip.rows, i, columns, sums, std::multiplies());
        machine_.routines.pairwise.finish(
            {job_.formula, sums, DType::float64, sizes, own, sizes, columns.count, out});
        continue;
      }
      add_shared(strip.rows, i, columns, sums,
                 [](double x, double y) { return std::abs(x) + std::abs(y) - std::abs(x - y); });
      for (Index j = 0; j < columns.count; ++j) out[j] = std::max(own + sizes[j] - sums[j], 0.0);
    }
  }

 private:
  [[nodiscard]] double size_of_row(const CsrView& X, Index row) const {
    const bool squares = job_.formula.first == Term::product;
    double sum = 0;
    for_each_entry(X, row, [&](Index, double x) { sum += squares ? x * x : std::abs(x); });
    return row_size(job_.formula, sum);
  }

  template <class Combine>
  void add_shared(const CsrView& X, Index row, Range columns, double* sums, Combine combine) const {
    const CsrView& lists = by_feature_.view();
    with_type(lists.dtype, [&]<class T>(T) {
      for_each_entry(X, row, [&](Index feature, double x) {
        const Index list = by_feature_.list_of(feature);
        if (list < 0) return;
        const std::int32_t* entry = lists.indices + lists.offsets[list];
        const std::int32_t* end = lists.indices + lists.offsets[list + 1];
        if (columns.first > 0) entry = std::lower_bound(entry, end, columns.first);
        if (columns.end() < lists.columns) end = std::lower_bound(entry, end, columns.end());
        const T* y = static_cast<const T*>(lists.values) + (entry - lists.indices);
        for (; entry < end; ++entry) sums[*entry - columns.first] += combine(x, double{*y++});
      });
    });
  }

  Machine machine_;
  const PairwiseJob& job_;
  ColumnLists by_feature_;
  std::vector<double> sizes_;
};

template <class Sums>
void write_strips(const Machine& machine, const PairwiseJob& job, const MutableDenseView& out) {
  const Sums sums(machine, job);
  const Index depth = values_per_row(job.X);
  // Writing a mirror image costs about as much as a product of 64 columns. A sparse row's entries
  // come in any order, so only a mirror makes its sums symmetric to the bit.
  const bool mirrors =
      job.is_symmetric &&
      (job.X.is_sparse() || depth >= (job.formula.first == Term::product ? 64 : 16));
  const Index tallest = job.X.is_sparse() ? 32 : 192;
  const Index shortest = chunks_by_cost(out.rows, (out.columns + 8) * (depth / 8 + 2)).step;
  const Chunks strips{out.rows, round_up(std::min(std::max(out.rows / 32, shortest), tallest), 16)};
  const Index width = sums.pass_width();
  PerWorker<typename Sums::Strip> workspaces(machine.context);
  PerWorker<Buffer<double>> blocks(machine.context);
  parallel_for(machine.context, strips.count(), [&](Index task, int worker) {
    const Range rows = strips[mirrors ? strips.count() - 1 - task : task];
    sums.load(job.X, rows, workspaces[worker]);
    const Chunks tiles{rows.count, tile_rows};
    const Chunks passes{mirrors ? rows.end() : out.columns, width};
    for (Index pass = 0; pass < passes.count(); ++pass) {
      checkpoint(machine.context);
      const Range columns = passes[pass];
      const MutableDenseView target =
          out.slice_rows(rows.first, rows.count).slice_columns(columns.first, columns.count);
      const bool in_place = !mirrors && out.dtype == DType::float64 && out.column_stride == 1;
      const Index step = in_place ? out.row_stride : columns.count | 1;
      auto* block =
          in_place ? static_cast<double*>(target.data) : blocks[worker].reserve(rows.count * step);
      for (Index t = 0; t < tiles.count(); ++t)
        sums.write(workspaces[worker], tiles[t], columns, block + tiles[t].first * step, step);
      const Index end = job.zeroes_diagonal ? std::min(rows.end(), columns.end()) : 0;
      for (Index k = std::max(rows.first, columns.first); k < end; ++k)
        block[(k - rows.first) * step + k - columns.first] = 0;
      const DenseView found{block, DType::float64, rows.count, columns.count, step};
      if (!in_place) copy_on_host(found, target);
      if (!mirrors) continue;
      const auto image = out.transposed().slice_rows(rows.first, rows.count);
      const Index below = std::clamp<Index>(rows.first - columns.first, 0, columns.count);
      copy_on_host(found.slice_columns(0, below), image.slice_columns(columns.first, below));
    }
    for (Index k = rows.first + 1; mirrors && k < rows.end(); ++k) {
      copy_on_host(out.slice_rows(k, 1).slice_columns(rows.first, k - rows.first),
                   out.transposed().slice_rows(k, 1).slice_columns(rows.first, k - rows.first));
    }
  });
}

class CpuDistances final : public DistanceKernels {
 public:
  explicit CpuDistances(const Machine& machine) : machine_(machine) {}

  void pairwise(const PairwiseJob& given, const MutableDenseView& out) override {
    PairwiseJob job = given;
    // Writing down the columns of `out` is worth it only to spare laying out a far longer table.
    const bool swaps = job.Y.rows() > 8 * job.X.rows();
    if (swaps) std::swap(job.X, job.Y);
    const auto write = job.X.is_sparse()                  ? write_strips<SparseSums>
                       : job.arithmetic == DType::float32 ? write_strips<DenseSums<float>>
                                                          : write_strips<DenseSums<double>>;
    write(machine_, job, swaps ? out.transposed() : out);
  }

 private:
  Machine machine_;
};

}  // namespace

std::shared_ptr<DistanceKernels> distance_kernels(const Machine& machine) {
  return std::make_shared<CpuDistances>(machine);
}

}  // namespace hasten::cpu
