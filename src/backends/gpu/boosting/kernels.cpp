#include "backends/gpu/boosting/grower.hpp"
#include "backends/gpu/boosting/sorted_groups.hpp"

namespace hasten::gpu {
namespace {

void require_few_rows(LabelledBlocks blocks) {
  if (rows_of(blocks) > 2'000'000'000)
    throw Unsupported("boosting on a GPU takes at most 2,000,000,000 rows");
}

class DeviceBoosting final : public BoostingKernels {
 public:
  explicit DeviceBoosting(Queue& queue) : queue_(queue) {}

  void require_no_infinity(const Table& X) override { gpu::require_no_infinity(queue_, X); }

  Index columns_per_sort(LabelledBlocks blocks, Rules rules) override {
    const Index columns = blocks[0].X.columns();
    // A key and its spare place; with weights, also its row's number and their running sum.
    const Index value_bytes = 2 * size_of(score_type(rules)) + (is_weighted(blocks) ? 16 : 0);
    if (blocks[0].X.is_sparse()) return ceil_div(columns, value_bytes / 4);
    // Training takes a byte for each value, and some 24 for each row.
    const Index rows = std::max<Index>(rows_of(blocks), 1);
    const Index bytes = std::clamp(rows * (columns + 24), Index{1} << 20, Index{1} << 32);
    const Index widest = std::max<Index>(bytes / (rows * value_bytes), 1);
    return ceil_div(columns, ceil_div(columns, widest));
  }

  std::unique_ptr<SortedGroups> sort_columns(LabelledBlocks blocks, Range columns, Rules rules,
                                             double weight_scale) override {
    require_few_rows(blocks);
    return gpu::sort_columns(queue_, blocks, columns, rules, weight_scale);
  }

  std::unique_ptr<Scores> score(LabelledBlocks blocks,
                                const BoostingParameters& parameters) override {
    require_few_rows(blocks);
    return std::make_unique<DeviceScores>(queue_, blocks, parameters, true);
  }

  Training train(LabelledBlocks blocks, const TrainingSetup& setup) override {
    require_few_rows(blocks);
    const BoostingParameters& parameters = setup.parameters;
    const Index rows = rows_of(blocks);
    Layout layout(queue_, blocks, setup);
    queue_.require_room(layout.bytes + DeviceScores::bytes_needed(blocks, parameters) +
                        DeviceGradients::bytes_needed(rows, parameters.objective.outputs) +
                        grower_bytes(setup, layout, rows));
    std::vector<std::int64_t> has_missing;
    BinnedMatrix matrix(queue_, blocks, setup, std::move(layout), has_missing);
    auto scores = std::make_unique<DeviceScores>(queue_, blocks, parameters, false);
    auto gradients = std::make_unique<DeviceGradients>(queue_, *scores, parameters);
    auto grower = make_grower(queue_, setup, std::move(matrix), *scores, *gradients);
    return {std::move(scores), std::move(gradients), std::move(grower), std::move(has_missing)};
  }

 private:
  Queue& queue_;
};

}  // namespace

std::unique_ptr<BoostingKernels> boosting_kernels(Queue& queue) {
  return std::make_unique<DeviceBoosting>(queue);
}

}  // namespace hasten::gpu
