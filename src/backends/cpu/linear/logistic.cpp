#include "backends/cpu/linear/logistic.hpp"

#include "backends/cpu/linear/routines.hpp"
#include "backends/cpu/strips.hpp"
#include "backends/cpu/thin_products.hpp"

namespace hasten::cpu {
namespace {

static_assert(ThinProducts::most_rows <= scored_rows);

class CpuLogisticRows final : public LogisticRows {
 public:
  CpuLogisticRows(const Machine& machine, const Block& block, const LogisticSetup& setup)
      : machine_(machine),
        block_(block),
        rows_(block.X.rows()),
        scores_(setup.scores),
        plan_(machine_, block.X, {}, setup.scores, setup.arithmetic),
        workers_(machine.context),
        ones_(plan_.block_rows(), 1),
        kept_(setup.keeps_curvature ? rows_ * scores_ : 0) {}

  LossSums evaluate(const Matrix& parameters) override {
    return pass(parameters, machine_.routines.linear.differentiate);
  }

  Matrix hessian_product(const Matrix& direction) override {
    const auto apply = [&](const LossRun& run) {
      machine_.routines.linear.apply_hessian(run);
      return 0.0;
    };
    return pass(direction, apply).gradient;
  }

  std::vector<double> curvatures() override {
    if (scores_ == 1) return {kept_.data(), kept_.data() + rows_};
    std::vector<double> means(rows_);
    for (Index k = 0; k < scores_; ++k) {
      for (Index i = 0; i < rows_; ++i)
        means[i] += kept_[k * rows_ + i] * (1 - kept_[k * rows_ + i]);
    }
    for (Index i = 0; i < rows_; ++i)
      means[i] *= value_or(block_.weights, i, 1) / static_cast<double>(scores_);
    return means;
  }

  std::vector<Moments> curved_moments() override {
    return statistics_kernels(machine_)->moments(block_.X, curvatures());
  }

 private:
  /// The sum over the rows of x times what `respond` makes of their scores.
  template <class Respond>
  LossSums pass(const Matrix& parameters, const Respond& respond) {
    const Index columns = block_.X.columns();
    plan_.set_vectors(parameters.view().slice_columns(0, columns).transposed());
    const Index intercepts_at = plan_.sums_size();
    const Index loss_at = intercepts_at + scores_;
    const Buffer<double> total = sum_over_strips(
        machine_.context, rows_, 2 * plan_.row_cost() + 16, loss_at + 1, plan_.block_rows(),
        [&](Range rows, double* sums, int worker) {
          ThinProducts& block = workers_[worker];
          const ScoreRun run{block.load(plan_, rows, 2), ThinProducts::score_step, scores_,
                             rows.count};
          const auto scores = [&](Index k) {
            return std::span(run.scores + k * run.step, run.rows);
          };
          block.times();
          for (Index k = 0; k < scores_; ++k) {
            const double intercept = parameters(k, columns);
            for (double& score : scores(k)) score += intercept;
          }
          double labels[scored_rows];
          copy_on_host(block_.targets.slice_rows(rows.first, rows.count).transposed(),
                       row_major(labels, 1, rows.count));
          sums[loss_at] += respond(
              {run, labels, block_.weights.empty() ? ones_.data() : &block_.weights[rows.first],
               kept_.size() > 0 ? &kept_[rows.first] : nullptr, rows_});
          for (Index k = 0; k < scores_; ++k)
            sums[intercepts_at + k] +=
                machine_.rows().dot(scores(k).data(), ones_.data(), run.rows);
          block.add_transposed(sums);
        });
    LossSums result{total[loss_at], Matrix(scores_, columns + 1)};
    copy_on_host(plan_.view_of(total.data()).transposed(),
                 result.gradient.mutable_view().slice_columns(0, columns));
    for (Index k = 0; k < scores_; ++k) result.gradient(k, columns) = total[intercepts_at + k];
    return result;
  }

  Machine machine_;
  Block block_;
  Index rows_;
  Index scores_;
  ThinProducts::Plan plan_;
  PerWorker<ThinProducts> workers_;
  std::vector<double> ones_;
  Buffer<double> kept_;
};

}  // namespace

std::unique_ptr<LogisticRows> logistic_rows(const Machine& machine, const Block& block,
                                            const LogisticSetup& setup) {
  return std::make_unique<CpuLogisticRows>(machine, block, setup);
}

}  // namespace hasten::cpu
