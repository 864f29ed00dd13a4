// The shorter table is laid out once. Strips of the longer one pass it, a task each.
#include "backends/cpu/distances/sums.hpp"

namespace hasten::cpu {
namespace {

void write_strips(const Machine& machine, const PairwiseJob& job, const MutableDenseView& out) {
  const auto laid_out = (job.X.is_sparse() ? lay_out_by_feature : lay_out_dense)(machine, job);
  const Index depth = values_per_row(job.X);
  // Writing a mirror image costs about as much as a product of a kilobyte. A sparse row's entries
  // come in any order, so only a mirror makes its sums symmetric to the bit.
  const Index bytes = depth * size_of(job.arithmetic);
  const bool mirrors =
      job.is_symmetric &&
      (job.X.is_sparse() || bytes >= (job.formula.first == Term::product ? 1024 : 128));
  const Index width = laid_out->pass_width;
  const Index tallest =
      std::clamp<Index>((Index{1} << 15) / std::min(width, out.columns), 32, 1024);
  const Index shortest = chunks_by_cost(out.rows, (out.columns + 8) * (depth / 8 + 2)).step;
  const Index shared = out.rows / (thread_count(machine.context) * (mirrors ? 4 : 2));
  const Chunks strips{
      out.rows,
      round_up(std::min({std::max(shared, shortest), tallest, 16 + (Index{1} << 22) / bytes}), 16)};
  PerWorker<std::unique_ptr<Strip>> own_strips(machine.context);
  PerWorker<Buffer<double>> blocks(machine.context);
  parallel_for(machine.context, strips.count(), [&](Index task, int worker) {
    const Range rows = strips[mirrors ? strips.count() - 1 - task : task];
    std::unique_ptr<Strip>& strip = own_strips[worker];
    if (!strip) strip = laid_out->strip();
    strip->load(rows);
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
      strip->write(columns, block, step);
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
    const bool swaps = job.Y.rows() > 8 * job.X.rows() && job.X.is_sparse() == job.Y.is_sparse();
    if (swaps) std::swap(job.X, job.Y);
    write_strips(machine_, job, swaps ? out.transposed() : out);
  }

 private:
  Machine machine_;
};

}  // namespace

std::shared_ptr<DistanceKernels> distance_kernels(const Machine& machine) {
  return std::make_shared<CpuDistances>(machine);
}

}  // namespace hasten::cpu
