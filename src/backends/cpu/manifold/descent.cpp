#include "backends/cpu/manifold/descent.hpp"

#include <numeric>

#include "backends/cpu/manifold/cell_tree.hpp"
#include "backends/cpu/manifold/routines.hpp"
#include "core/parallel.hpp"

namespace hasten::cpu {
namespace {

class CpuDescent : public Descent {
 public:
  CpuDescent(const Machine& machine, const Affinities::Lists& affinities,
             std::span<const float> start, int dimensions)
      : context_(machine.context),
        routines_(machine.routines.manifold),
        rows_(affinities.rows),
        places_(start.begin(), start.end()),
        moves_(start.size()),
        gains_(start.size(), 1),
        pulls_(start.size()),
        pushes_(start.size()),
        totals_(rows_),
        springs_{affinities.offsets.data(), affinities.neighbors.data(), affinities.values.data(),
                 places_.data(), dimensions} {}

  DescentState step(const StepRule& rule, bool measures) final {
    weigh();
    const float total = std::max(
        static_cast<float>(std::accumulate(totals_.begin(), totals_.end(), 0.0)), least_total);
    DescentState state;
    if (measures) state.divergence = divergence(rule.exaggeration, total);
    const Coordinates coordinates{places_.data(), moves_.data(),  gains_.data(),
                                  pulls_.data(),  pushes_.data(), springs_.dimensions};
    parallel_for(context_, chunks_by_cost(std::ssize(places_), 4), [&](Range run, int) {
      routines_.step(coordinates, rule, total, run.first, run.count);
    });
    if (!measures) return state;
    for (const double slope : pulls_) state.gradient_norm += slope * slope;
    state.gradient_norm = std::sqrt(state.gradient_norm);
    return state;
  }

  std::vector<float> places() final { return places_; }

 protected:
  /// Writes the pulls, the pushes and the totals.
  virtual void weigh() = 0;

  [[nodiscard]] Index entries_per_row() const { return springs_.offsets[rows_] / rows_; }

  Context context_;
  const ManifoldRoutines& routines_;
  Index rows_;
  std::vector<float> places_;
  std::vector<float> moves_;
  std::vector<float> gains_;
  std::vector<float> pulls_;
  std::vector<float> pushes_;
  std::vector<float> totals_;
  Springs springs_;

 private:
  [[nodiscard]] double divergence(float exaggeration, float total) const {
    return ordered_sum(context_, chunks_by_cost(rows_, 16 * entries_per_row()),
                       [&](Range run, int) {
                         double sum = 0;
                         for (Index row = run.first; row < run.end(); ++row)
                           sum += springs_.divergence<double>(row, exaggeration, total);
                         return sum;
                       });
  }
};

class TreeDescent final : public CpuDescent {
 public:
  TreeDescent(const Machine& machine, const Affinities::Lists& affinities,
              std::span<const float> start, int dimensions, float angle)
      : CpuDescent(machine, affinities, start, dimensions), tree_(rows_, dimensions, angle) {}

 private:
  void weigh() override {
    // One thread builds the tree while the others work out the pulls.
    const Chunks runs = chunks_by_cost(rows_, 4 * entries_per_row());
    const auto prepare = [&](Index task, int /*worker*/) {
      if (task == 0) return tree_.build(places_.data());
      routines_.attract(springs_, runs[task - 1].first, runs[task - 1].count, pulls_.data());
    };
    if (runs.count() > 1) {
      parallel_for(context_, 1 + runs.count(), prepare);
    } else {
      prepare(0, 0);
      prepare(1, 0);
    }
    const Repulsion job{
        tree_.cells().data(), tree_.first_cell(),  static_cast<std::uint32_t>(tree_.cells().size()),
        places_.data(),       springs_.dimensions, pushes_.data(),
        totals_.data()};
    parallel_for(context_, Chunks{rows_, 64}, [&](Range run, int) {
      routines_.repel(job, tree_.order() + run.first, run.count);
    });
  }

  CellTree tree_;
};

class ExactDescent final : public CpuDescent {
 public:
  ExactDescent(const Machine& machine, const Affinities::Lists& affinities,
               std::span<const float> start, int dimensions)
      : CpuDescent(machine, affinities, start, dimensions),
        stride_(round_up(rows_, 16)),
        columns_(dimensions * stride_, 0),
        scratch_(context_) {}

 private:
  void weigh() override {
    const int dimensions = springs_.dimensions;
    copy_on_host(
        row_major(places_.data(), rows_, place_stride(dimensions)).slice_columns(0, dimensions),
        column_major(columns_.data(), stride_, dimensions).slice_rows(0, rows_));
    const AllPairs job{springs_.values, columns_.data(), rows_,          stride_,
                       dimensions,      pulls_.data(),   pushes_.data(), totals_.data()};
    parallel_for(context_, chunks_by_cost(rows_, rows_ * dimensions), [&](Range run, int worker) {
      for (Index row = run.first; row < run.end(); ++row)
        routines_.weigh_pairs(job, row, scratch_[worker].reserve(2 * stride_));
    });
  }

  Index stride_;
  Buffer<float> columns_;
  PerWorker<Buffer<float>> scratch_;
};

}  // namespace

std::unique_ptr<Descent> start_descent(const Machine& machine, const Affinities::Lists& affinities,
                                       std::span<const float> start, int dimensions, float angle) {
  if (affinities.is_dense())
    return std::make_unique<ExactDescent>(machine, affinities, start, dimensions);
  return std::make_unique<TreeDescent>(machine, affinities, start, dimensions, angle);
}

}  // namespace hasten::cpu
