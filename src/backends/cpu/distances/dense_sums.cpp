#include "backends/cpu/distances/sums.hpp"
#include "backends/cpu/packing.hpp"

namespace hasten::cpu {
namespace {

constexpr Index tile_rows = 8;
constexpr Index most_depth_bytes = 2048;

/// Rows in the arithmetic's type, padded with rows of zeros.
template <class T>
class PackedRows {
 public:
  PackedRows(const Machine& machine, const PairwiseJob& job)
      : packer(machine, {}, job.X.columns()),
        // An odd number of cache lines, to spread the rows over the sets.
        stride(round_up(job.X.columns(), 32) + 16),
        job_(job),
        square_of_(machine.rows(dtype_of<T>).squared_distance),
        zeros_(job.X.columns()) {}

  void load(const DenseView& X, Index multiple) {
    const Index padded = round_up(X.rows, multiple);
    T* rows = values.reserve(padded * stride);
    packer.to_rows(X, 0, rows, stride);
    std::fill(rows + X.rows * stride, rows + padded * stride, T{0});
    sizes.assign(X.rows, 0);
    for (Index i = 0; i < X.rows && job_.formula.first == Term::product; ++i)
      sizes[i] = checked_size(job_, square_of_(rows + i * stride, zeros_.data(), X.columns));
  }

  Packer<T> packer;
  Index stride;
  Buffer<T> values;
  std::vector<double> sizes;

 private:
  const PairwiseJob& job_;
  decltype(RowRoutines::squared_distance) square_of_;
  std::vector<double> zeros_;
};

template <class T>
class Panels final : public LaidOut {
 public:
  Panels(const Machine& machine, const PairwiseJob& job)
      : machine_(machine),
        job_(job),
        lanes_(machine.lanes<T>()),
        depth_{job.X.columns(), job.X.columns()},
        panel_step_(Packer<T>(machine, {}, 0).panel_step(depth_.total)),
        panels_(ceil_div(job.Y.rows(), lanes_) * panel_step_),
        sizes_(job.Y.rows()) {
    if (job.formula.first == Term::product)
      depth_.step = ceil_div(depth_.total, ceil_div(depth_.total * sizeof(T), most_depth_bytes));
    pass_width =
        std::clamp<Index>((Index{200} << 10) / (depth_.step * Index{sizeof(T)}) / 48, 1, 8) * 48;
    const Chunks chunks = chunks_by_cost(job.Y.rows(), 4 * depth_.total, 4 * lanes_);
    parallel_for(machine.context, chunks, [&](Range run, int) { transpose(run); });
  }

  [[nodiscard]] std::unique_ptr<Strip> strip() const override {
    return std::make_unique<Rows>(*this);
  }

 private:
  class Rows final : public Strip {
   public:
    explicit Rows(const Panels& owner) : owner_(owner), rows_(owner.machine_, owner.job_) {}

    void load(Range rows) override {
      rows_.load(owner_.job_.X.dense().slice_rows(rows.first, rows.count), tile_rows);
    }

    void write(Range columns, double* out, Index step) override {
      const Chunks tiles{std::ssize(rows_.sizes), tile_rows};
      const Index parts = owner_.depth_.count();
      const Index tile_size = tile_rows * owner_.pass_width;
      // With one part, a tile is finished while it is in the cache, and its room is used again.
      T* sums = first_.reserve((parts > 1 ? tiles.count() : 1) * tile_size);
      for (Index part = 0; part < parts; ++part) {
        for (Index t = 0; t < tiles.count(); ++t) {
          T* tile = sums + (parts > 1 ? t * tile_size : 0);
          add(tiles[t], columns, owner_.depth_[part], tile);
          if (part == parts - 1) finish(tiles[t], columns, tile, out + tiles[t].first * step, step);
        }
      }
    }

   private:
    void add(Range rows, Range columns, Range depth, T* tile) {
      const Machine& machine = owner_.machine_;
      const PairFormula<double>& formula = owner_.job_.formula;
      const Index lanes = owner_.lanes_;
      RowProducts<T> sums{
          &rows_.values[rows.first * rows_.stride + depth.first],
          rows_.stride,
          rows.count,
          depth.count,
          &owner_.panels_[columns.first / lanes * owner_.panel_step_ + depth.first * lanes],
          ceil_div(columns.count, lanes),
          owner_.panel_step_,
          tile,
          owner_.pass_width,
          depth.first > 0,
          Lookahead{}};
      if (formula.first == Term::product) return machine.tiles<T>().row_products(sums);
      if constexpr (sizeof(T) == 8) {
        machine.routines.pairwise.sum_terms(formula.first, formula.p, sums);
        sums.out = second_.reserve(tile_rows * owner_.pass_width);
        machine.routines.pairwise.sum_terms(formula.second, formula.p, sums);
      }
    }

    void finish(Range rows, Range columns, const T* tile, double* out, Index step) const {
      const PairFormula<double>& formula = owner_.job_.formula;
      const double* sizes = &owner_.sizes_[columns.first];
      for (Index i = 0; i < rows.count; ++i) {
        const Index at = i * owner_.pass_width;
        owner_.machine_.routines.pairwise.finish(
            {formula, tile + at, dtype_of<T>, formula.second == Term::none ? sizes : &second_[at],
             rows_.sizes[rows.first + i], sizes, columns.count, out + i * step});
      }
    }

    const Panels& owner_;
    PackedRows<T> rows_;
    Buffer<T> first_;
    Buffer<double> second_;
  };

  void transpose(Range run) {
    PackedRows<T> rows(machine_, job_);
    for (Index first = run.first; first < run.end(); first += lanes_) {
      rows.load(job_.Y.dense().slice_rows(first, std::min(lanes_, run.end() - first)), lanes_);
      std::ranges::copy(rows.sizes, &sizes_[first]);
      T* panel = &panels_[first / lanes_ * panel_step_];
      for (Index j = 0; j < depth_.total; ++j) {
        for (Index k = 0; k < lanes_; ++k) panel[j * lanes_ + k] = rows.values[k * rows.stride + j];
      }
    }
  }

  Machine machine_;
  const PairwiseJob& job_;
  Index lanes_;
  Chunks depth_;
  Index panel_step_;
  Buffer<T> panels_;
  std::vector<double> sizes_;
};

}  // namespace

std::unique_ptr<LaidOut> lay_out_dense(const Machine& machine, const PairwiseJob& job) {
  if (job.arithmetic == DType::float32) return std::make_unique<Panels<float>>(machine, job);
  return std::make_unique<Panels<double>>(machine, job);
}

}  // namespace hasten::cpu
