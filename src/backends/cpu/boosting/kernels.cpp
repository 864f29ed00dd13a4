#include "backends/cpu/boosting/grower.hpp"
#include "backends/cpu/boosting/sorted_groups.hpp"

namespace hasten::cpu {
namespace {

class CpuBoosting final : public BoostingKernels {
 public:
  explicit CpuBoosting(const Machine& machine) : machine_(machine) {}

  void require_no_infinity(const Table& X) override {
    require_accepted(machine_.context, finite_float32, X);
  }

  Index columns_per_sort(LabelledBlocks blocks, Index /*first*/, Rules rules) override {
    const Index columns = blocks[0].X.columns();
    if (blocks[0].X.is_sparse()) return ceil_div(columns, is_weighted(blocks) ? 2 : 1);
    const Index value_bytes = is_weighted(blocks) ? 16 : size_of(score_type(rules));
    if (local_rows(blocks) * columns * value_bytes <= Index{8} << 20) return columns;
    // Each sort is a pass over the source.
    if (is_streamed(blocks)) return ceil_div(columns, value_bytes);
    // Sixteen columns a thread use whole cache lines of a row-major X.
    const Index threads = thread_count(machine_.context);
    return round_up(std::clamp<Index>(columns / value_bytes, 1, 16 * threads), threads);
  }

  std::unique_ptr<SortedGroups> sort_columns(LabelledBlocks blocks, Range columns, Rules rules,
                                             double weight_scale,
                                             const SpillOptions& spill) override {
    return cpu::sort_columns(machine_.context, blocks, columns, rules, weight_scale, spill);
  }

  std::unique_ptr<Scores> score(LabelledBlocks blocks,
                                const BoostingParameters& parameters) override {
    return std::make_unique<CpuScores>(machine_, blocks, parameters);
  }

  Training train(LabelledBlocks blocks, const TrainingSetup& setup) override {
    std::vector<std::int64_t> has_missing(setup.bins.features.size());
    auto matrix = blocks[0].X.is_sparse() ? bin_sparse(machine_, blocks, setup)
                                          : bin_dense(machine_, blocks, setup, has_missing);
    auto scores = std::make_unique<CpuScores>(machine_, blocks, setup.parameters);
    auto gradients = std::make_unique<CpuGradients>(machine_, *scores, setup.parameters);
    auto grower = make_grower(machine_, setup, std::move(matrix), *scores, *gradients);
    return {std::move(scores), std::move(gradients), std::move(grower), std::move(has_missing)};
  }

 private:
  Machine machine_;
};

}  // namespace

std::shared_ptr<BoostingKernels> boosting_kernels(const Machine& machine) {
  return std::make_unique<CpuBoosting>(machine);
}

}  // namespace hasten::cpu
