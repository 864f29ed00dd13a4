#include <atomic>

#include "backends/cpu/mixture/scorer.hpp"
#include "backends/cpu/packing.hpp"
#include "backends/cpu/strips.hpp"

namespace hasten::cpu {
namespace {

/// Sums tiles of rows. A component's totals are its shares, in a vector of their own, then its
/// gaps, and then the rows of its squares. The log density follows the last component.
class Summer {
 public:
  Summer(const Machine& machine, const SumsPlan& plan, const DenseView& X)
      : machine_(machine),
        plan_(plan),
        X_(X),
        count_(plan.origins.rows()),
        lanes_(machine.lanes<double>()),
        step_(round_up(X.columns, lanes_)),
        square_rows_(plan.type == CovarianceType::full   ? step_
                     : plan.type == CovarianceType::tied ? 0
                                                         : 1),
        component_size_(lanes_ + (1 + square_rows_) * step_),
        tile_rows_(mixture_tile_rows(plan.type, X.columns, X.rows)),
        packer_(machine, {}, X.columns),
        origins_(count_ * step_, 0),
        scratch_(machine.context) {
    copy_on_host(plan.origins.view(), {origins_.data(), DType::float64, count_, X.columns, step_});
  }

  [[nodiscard]] Index tile_rows() const { return tile_rows_; }

  /// shares_of(rows, worker, log density) returns a tile's shares, and may add to the last.
  template <class SharesOf>
  MixtureSums run(Index row_cost, const SharesOf& shares_of) {
    const Index size = count_ * component_size_;
    const Buffer<double> total =
        sum_over_strips(machine_.context, X_.rows, row_cost + size / 16, size + 1, tile_rows_,
                        [&](Range rows, double* sums, int worker) {
                          add(rows, shares_of(rows, worker, sums[size]), sums, scratch_[worker]);
                        });
    const Index columns = X_.columns;
    MixtureSums result(plan_.type, count_, columns);
    const Index kept = std::min(square_rows_, columns);
    for (Index k = 0; k < count_; ++k) {
      const double* own = &total[k * component_size_];
      result.shares[k] = own[0];
      std::copy_n(own + lanes_, columns, &result.gaps(k, 0));
      for (Index i = 0; i < kept; ++i)
        std::copy_n(own + lanes_ + (1 + i) * step_, columns, &result.squares(k * kept + i, 0));
    }
    result.log_density = total[size];
    return result;
  }

 private:
  struct Scratch {
    Buffer<double> rows;
    Buffer<double> panels;
    Buffer<std::int32_t> list;
  };

  void add(Range rows, const ComponentRuns& shares, double* sums, Scratch& own) const {
    const bool is_full = plan_.type == CovarianceType::full;
    const Index panels = step_ / lanes_;
    const Index panel_step = packer_.panel_step(tile_rows_);
    double* values = own.rows.reserve(tile_rows_ * step_);
    double* plain = is_full ? own.panels.reserve(2 * panels * panel_step) : nullptr;
    double* weighted = is_full ? plain + panels * panel_step : nullptr;
    packer_.to_rows(X_.slice_rows(rows.first, rows.count), 0, values, step_);
    for (Index k = 0; k < count_; ++k, sums += component_size_) {
      double* squares = square_rows_ > 0 ? sums + lanes_ + step_ : nullptr;
      const Index listed = machine_.routines.mixture.add_component(
          {values, step_, rows.count, shares.values + k * shares.step, plan_.floors[k],
           &origins_[k * step_], own.list.reserve(tile_rows_ + 1), sums, sums + lanes_, squares,
           plain, weighted, panel_step});
      if (!is_full || listed == 0) continue;
      machine_.tiles<double>().add_column_products({weighted, X_.columns, plain, 0, panels,
                                                    panel_step, listed, true, squares, step_,
                                                    lookahead(X_, 0, 0)});
    }
  }

  const Machine& machine_;
  const SumsPlan& plan_;
  DenseView X_;
  Index count_;
  Index lanes_;
  Index step_;
  Index square_rows_;
  Index component_size_;
  Index tile_rows_;
  Packer<double> packer_;
  Buffer<double> origins_;
  PerWorker<Scratch> scratch_;
};

/// With a row for each row of the data.
MutableDenseView by_rows(const ComponentRuns& runs, Index rows) {
  return {runs.values, DType::float64, rows, runs.components, 1, runs.step};
}

class Mixtures final : public MixtureKernels {
 public:
  explicit Mixtures(const Machine& machine) : machine_(machine) {}

  MixtureSums sums(const DenseView& X, const Gaussians& gaussians, const SumsPlan& plan) override {
    MixtureScorer scorer(machine_, gaussians, X.rows);
    return Summer(machine_, plan, X)
        .run(scorer.row_cost(), [&](Range rows, int worker, double& log_density) {
          const auto tile = scorer.score(X.slice_rows(rows.first, rows.count), worker);
          scorer.normalize(tile, least_log_share);
          log_density += sum(std::span(tile.highest, rows.count));
          return tile.runs;
        });
  }

  MixtureSums sums(const DenseView& X, const GivenShares& shares, const SumsPlan& plan) override {
    Summer summer(machine_, plan, X);
    const Index count = plan.origins.rows();
    const Index step = summer.tile_rows();
    PerWorker<Buffer<double>> scratch(machine_.context);
    return summer.run(count + X.columns, [&](Range rows, int worker, double&) {
      const ComponentRuns runs{scratch[worker].reserve(count * step), step, count, rows.count};
      if (shares.labels.empty()) {
        copy_on_host(shares.values.slice_rows(rows.first, rows.count), by_rows(runs, rows.count));
        return runs;
      }
      scratch[worker].fill(0);
      for (Index i = 0; i < rows.count; ++i)
        runs.values[shares.labels[rows.first + i] * step + i] = 1;
      return runs;
    });
  }

  bool predict(const DenseView& X, const Gaussians& gaussians, const MixtureOutput& out) override {
    MixtureScorer scorer(machine_, gaussians, X.rows);
    const Index step = scorer.tile_rows();
    std::atomic<bool> finite = true;
    const auto predict_tile = [&](Range rows, int worker) {
      const auto tile = scorer.score(X.slice_rows(rows.first, rows.count), worker);
      if (!machine_.rows().all_finite(tile.highest, rows.count, false)) finite = false;
      if (out.labels != nullptr) {
        for (Index i = 0; i < rows.count; ++i)
          out.labels[rows.first + i] = static_cast<std::int32_t>(tile.labels[i]);
        return;
      }
      const bool wants_shares = out.shares.columns > 0;
      scorer.normalize(tile, wants_shares ? least_log_output : least_log_share);
      copy_on_host(
          wants_shares ? by_rows(tile.runs, rows.count) : row_major(tile.highest, rows.count, 1),
          (wants_shares ? out.shares : out.log_densities).slice_rows(rows.first, rows.count));
    };
    const Index row_bytes = std::max<Index>(out.shares.columns, 1) * size_of(out.shares.dtype);
    parallel_for(machine_.context, output_chunks(X.rows, row_bytes, scorer.row_cost(), step),
                 [&](Range chunk, int worker) {
                   for (Index first = chunk.first; first < chunk.end(); first += step)
                     predict_tile({first, std::min(step, chunk.end() - first)}, worker);
                 });
    return finite;
  }

 private:
  Machine machine_;
};

}  // namespace

std::shared_ptr<MixtureKernels> mixture_kernels(const Machine& machine) {
  return std::make_shared<Mixtures>(machine);
}

}  // namespace hasten::cpu
